package release

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/diff"
	"github.com/helm-sequence/helm-sequence/pkg/event"
	"github.com/helm-sequence/helm-sequence/pkg/internal/helm"
	"github.com/helm-sequence/helm-sequence/pkg/internal/manifest"
	"github.com/helm-sequence/helm-sequence/pkg/internal/record"
	"github.com/helm-sequence/helm-sequence/pkg/internal/render"
)

// renderNext makes the one render that is both shown and applied, and returns its changes to objects.
func (p *planner) renderNext(history helm.History, made *plan) ([]diff.Change, error) {
	install := made.action == event.Install
	view := render.View{Revision: p.newest.Revision + 1, IsInstall: install || history.LastGood().Revision == 0, Helm4: p.Helm4}
	if made.reinstalls() {
		view.Revision = 1
	}
	output, err := p.renderWithCRDs(view, made, install)
	if err != nil {
		return nil, err
	}
	causes := record.Record{
		Revision: view.Revision, IsInstall: view.IsInstall, Helm4: p.Helm4, Charts: p.prepared.described,
		Integers: record.Integers(p.values), CRDs: string(p.Target.CRDs), Opaque: p.opaque(),
	}
	if causes.Observe(p.world); p.prepared.ownDefaults {
		causes.Bytes = p.Chart.Digest
	}
	stored := *p.prepared.job.Chart
	stored.Metadata = causes.Attach(stored.Metadata, output.Manifest)
	made.revision = helm.Revision{
		Number: view.Revision, Chart: &stored, Values: p.values,
		Manifest: output.Manifest, Hooks: output.Hooks, Notes: output.Notes, Repair: made.repairsOnly(),
	}
	if err := p.inspect(output, made); err != nil {
		return nil, InputError{err}
	}
	if install {
		return p.additions(output, made.crds)
	}
	return p.objectChanges(view, output)
}

func (d decision) reinstalls() bool {
	return d.action == event.Install && d.reasons[0].Code == "reinstall"
}

// renderWithCRDs lets the templates see the chart's own crds/, which are created before anything else.
func (p *planner) renderWithCRDs(view render.View, made *plan, install bool) (*render.Output, error) {
	ready, err := p.prepare()
	if err != nil {
		return nil, err
	}
	if p.Target.CRDs == config.UpdateCRDs || install && p.Target.CRDs != config.SkipCRDs {
		if made.crds, err = manifest.Select(crdDocuments(ready.job.Chart.CRDObjects()), manifest.AnyKind); err != nil {
			return nil, InputError{err}
		}
		made.promised = apiVersionsOf(made.crds)
		p.world.Promise(made.promised)
	}
	output, err := ready.job.Render(p.ctx, view)
	p.learnLookups()
	switch {
	case err == nil:
		p.Secrets.AddDocuments(output.Documents())
		return output, nil
	case len(p.world.Found)+len(p.world.Asked) > 0 && !strings.Contains(err.Error(), "parse error"):
		return nil, EarlyError{err}
	}
	return nil, InputError{err}
}

func (p *planner) learnLookups() {
	for _, answer := range p.world.Found {
		for _, object := range answer.Objects {
			p.Secrets.AddObject(diff.NewObject(object.Object, "", false))
		}
	}
}

func crdDocuments(crds []chart.CRD) []manifest.Document {
	var documents []manifest.Document
	for _, crd := range crds {
		for _, document := range manifest.Split(string(crd.File.Data), nil) {
			documents = append(documents, manifest.Document{Source: crd.Filename, Text: document.Text})
		}
	}
	return documents
}

func apiName(kind schema.GroupVersionKind) string {
	return kind.GroupVersion().String() + "/" + kind.Kind
}

func apiVersionsOf(crds []*unstructured.Unstructured) []string {
	var versions []string
	for _, crd := range crds {
		for _, kind := range manifest.DefinedKinds(crd) {
			versions = append(versions, kind.GroupVersion().String(), apiName(kind))
		}
	}
	return versions
}

// inspect notes the APIs that a render brings and lacks, and warns of what it left empty.
func (p *planner) inspect(output *render.Output, made *plan) error {
	documents := output.Documents()
	templated, err := manifest.Select(documents, manifest.IsCRD)
	if err != nil {
		return err
	}
	made.provides = slices.Concat(made.promised, apiVersionsOf(templated))
	for _, document := range documents {
		if !document.MayBe(func(kind schema.GroupVersionKind) bool { return !manifest.IsCRD(kind) }) {
			continue
		}
		objects, err := p.parser.Objects(document)
		if err != nil {
			return err
		}
		_, template, _ := strings.Cut(document.Source, "/")
		for _, object := range objects {
			kind := (&unstructured.Unstructured{Object: object.Content}).GroupVersionKind()
			if kind.Kind == "" || kind.Version == "" {
				return fmt.Errorf("%s renders an object with no kind or no apiVersion", document.Source)
			}
			if now, promised := p.world.Serves(kind); !now && !promised && !slices.Contains(made.provides, apiName(kind)) {
				made.lacks = append(made.lacks, apiName(kind))
			}
			for _, field := range diff.Empties(object, document.Text) {
				p.note("%s: %s is rendered empty (%s)", object.Subject(), field, template)
			}
		}
	}
	for _, site := range output.Missing {
		p.note("%s", site)
	}
	for _, kind := range made.lacks {
		if p.Preview && p.Store != nil {
			p.note("the cluster does not serve %s, and no earlier release's CRDs bring it", kind)
		}
	}
	return nil
}

// additions lists a first install's objects. Only a preview carries their content.
func (p *planner) additions(output *render.Output, crds []*unstructured.Unstructured) ([]diff.Change, error) {
	objects, err := p.parser.Objects(output.Documents()...)
	for _, crd := range crds {
		objects = append(objects, diff.NewObject(crd.Object, p.Target.Namespace, false))
	}
	changes := diff.Objects(nil, objects)
	for i := range changes {
		if !p.Preview {
			changes[i].New, changes[i].Secret = nil, false
		}
	}
	return changes, err
}

func (p *planner) objectChanges(view render.View, output *render.Output) ([]diff.Change, error) {
	stored := manifest.Split(p.stored.Manifest, p.stored.Hooks)
	sets, err := p.parser.Differing(stored, output.Documents())
	if err != nil {
		return nil, err
	}
	changes := diff.Objects(sets[0], sets[1])
	twin := view
	if usesRevision(p.prepared.job.Chart) {
		twin.Revision++
	}
	if len(changes) > 0 && (output.Volatile || twin.Revision != view.Revision) {
		if t, err := p.try(view, twin); err == nil {
			if real, err := p.changesFrom(stored, t); err == nil {
				changes = markSelfChanging(changes, real)
			}
		}
	}
	crds, err := p.crdChanges()
	return append(changes, crds...), err
}

func usesRevision(c *chart.Chart) bool {
	mentions := func(file *chart.File) bool { return bytes.Contains(file.Data, []byte(".Revision")) }
	return slices.ContainsFunc(c.Templates, mentions) || slices.ContainsFunc(c.Dependencies(), usesRevision)
}

// markSelfChanging marks those of a render's changes that are not among the real ones, and drops their
// values, which mean nothing and would make two previews differ.
func markSelfChanging(changes, real []diff.Change) []diff.Change {
	type place struct{ subject, path string }
	kind := func(c diff.Change) string { return strings.SplitN(c.Subject, "/", 2)[0] }
	rendered, isReal, renamedKinds := map[place]bool{}, map[place]bool{}, map[string]bool{}
	for _, change := range changes {
		rendered[place{change.Subject, change.Path}] = true
	}
	// An object with a random name is removed and added by each render, which would hide what changed in it.
	var inRenamed []diff.Change
	for _, change := range real {
		switch isReal[place{change.Subject, change.Path}] = true; {
		case rendered[place{change.Subject, change.Path}]:
		case change.Path == "":
			renamedKinds[kind(change)] = true
		case rendered[place{change.Subject, ""}]:
			inRenamed = append(inRenamed, change)
		}
	}
	for i := range changes {
		change := &changes[i]
		isNew := change.Path == "" && change.Op == diff.Add && renamedKinds[kind(*change)]
		if !isNew && !isReal[place{change.Subject, change.Path}] {
			change.SelfChanging, change.Old, change.New, change.Lines = true, nil, nil, nil
		}
	}
	for _, change := range slices.Backward(inRenamed) {
		removal := slices.IndexFunc(changes, func(c diff.Change) bool { return c.Subject == change.Subject && c.Path == "" })
		changes = slices.Insert(changes, removal+1, change)
	}
	return changes
}

// crdChanges compares the top chart's crds/. Those of subcharts are not stored, and show among the files.
func (p *planner) crdChanges() ([]diff.Change, error) {
	if p.record != nil && p.record.Bytes == p.Chart.Digest {
		return nil, nil
	}
	previous, err := p.stored.Release()
	if err != nil {
		return nil, err
	}
	changes, err := crdChanges(&p.parser, previous.Chart, p.prepared.job.Chart)
	for i := range changes {
		if change := &changes[i]; p.Target.CRDs != config.UpdateCRDs || change.Op == diff.Remove && change.Path == "" {
			change.Effect = diff.NotApplied
		}
	}
	return changes, err
}

func crdChanges(parser *manifest.Parser, before, after *chart.Chart) ([]diff.Change, error) {
	own := func(c *chart.Chart) []manifest.Document {
		alone := &chart.Chart{Metadata: &chart.Metadata{}, Files: c.Files}
		return crdDocuments(alone.CRDObjects())
	}
	sets, err := parser.Differing(own(before), own(after))
	if err != nil {
		return nil, err
	}
	return diff.Objects(sets[0], sets[1]), nil
}

// shown applies the ignore rules, and warns where a changed crds/ file will not reach the cluster.
func (p *planner) shown(changes []diff.Change) []diff.Change {
	p.markIgnored(changes)
	for _, change := range changes {
		inCRDs := change.Section == diff.Files && slices.Contains(strings.Split(path.Dir(change.Subject), "/"), "crds")
		if inCRDs && cmp.Or(p.Target.CRDs, config.CreateCRDs) == config.CreateCRDs {
			p.note("crds/ changed, and an upgrade does not apply it; set crds: update to have it applied")
		}
	}
	return slices.DeleteFunc(changes, p.hidden)
}
