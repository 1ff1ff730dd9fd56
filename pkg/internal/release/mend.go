package release

import (
	"slices"

	"github.com/helm-sequence/helm-sequence/pkg/diff"
	"github.com/helm-sequence/helm-sequence/pkg/internal/helm"
	"github.com/helm-sequence/helm-sequence/pkg/internal/manifest"
	"github.com/helm-sequence/helm-sequence/pkg/internal/render"
)

// keepingData chooses the render that mends a failed first install. That is another install, so that what
// only an install makes gets made, unless it would replace a live password that an upgrade keeps.
func (p *planner) keepingData(view render.View, asInstall *render.Output) (render.View, *render.Output, error) {
	replaced, err := p.drift(asInstall.Documents(), holdsData)
	if replaced = slices.DeleteFunc(replaced, func(c diff.Change) bool { return c.Op != diff.Modify }); err != nil || len(replaced) == 0 {
		return view, asInstall, err
	}
	upgrade := view
	upgrade.IsInstall = false
	asUpgrade, err := p.prepared.job.Render(p.ctx, upgrade)
	if p.learnLookups(); err != nil { // some charts refuse an upgrade without their passwords
		return view, asInstall, nil
	}
	p.Secrets.AddDocuments(asUpgrade.Documents())
	still, err := p.drift(asUpgrade.Documents(), holdsData)
	for _, change := range replaced {
		if !slices.ContainsFunc(still, func(c diff.Change) bool { return c.Subject == change.Subject && c.Path == change.Path }) {
			return upgrade, asUpgrade, err
		}
	}
	return view, asInstall, err
}

// strays returns the removal of each live object that only failed revisions have, and that the next would not have.
func (p *planner) strays(history helm.History, next *render.Output) ([]diff.Change, error) {
	var changes []diff.Change
	var known []manifest.Document
	for _, head := range history.Unsettled() {
		if head.Revision == p.stored.Revision {
			continue
		}
		failed, err := p.Store.Load(p.ctx, head)
		if err != nil {
			return nil, err
		}
		if known == nil {
			known = slices.Concat(manifest.Split(p.stored.Manifest, nil), manifest.Split(next.Manifest, nil))
		}
		documents := manifest.Split(failed.Manifest, nil)
		found, err := p.onlyIn(documents, known)
		if err != nil {
			return nil, err
		}
		changes, known = append(changes, diff.Objects(found, nil)...), append(known, documents...)
	}
	return changes, nil
}

// onlyIn returns the objects of documents that others lacks, and that are live as the release's.
func (p *planner) onlyIn(documents, others []manifest.Document) ([]diff.Object, error) {
	known, err := p.parser.Objects(others...)
	if err != nil {
		return nil, err
	}
	subjects := map[string]bool{}
	for _, object := range known {
		subjects[object.Subject()] = true
	}
	objects, err := manifest.Select(documents, manifest.AnyKind)
	var found []diff.Object
	for _, object := range objects {
		compared := diff.NewObject(object.Object, p.Target.Namespace, false)
		if subjects[compared.Subject()] {
			continue
		}
		// What cannot be read is not deleted either, or fails the upgrade.
		if live, _ := p.live(object); live != nil && helm.Installed(live) {
			found = append(found, compared)
		}
	}
	return found, err
}
