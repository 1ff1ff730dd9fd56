package release

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/diff"
	"github.com/helm-sequence/helm-sequence/pkg/internal/helm"
	"github.com/helm-sequence/helm-sequence/pkg/internal/manifest"
)

// holding is what one release of the site is to have once the run is over.
type holding struct {
	*Release
	changes bool
	planned string
	stored  func() string // read only if some release has an object to delete
}

// ShareObjects lets each release see what the planned ones are to have, so that none deletes an object
// that has moved to another. It comes between planning and the first turn.
func (run *Run) ShareObjects(ctx context.Context, releases []*Release) {
	for _, r := range releases {
		if r.plan == nil {
			continue
		}
		newest := r.plan.history.Newest()
		run.holdings = append(run.holdings, holding{r, r.Changes(), r.plan.revision.Manifest, sync.OnceValue(func() string {
			if stored, err := r.Store.Load(ctx, newest); err == nil {
				return stored.Manifest
			}
			return ""
		})})
	}
}

// wantedBy names another release that has the object and keeps it, or that is to take it over.
func (r *Release) wantedBy(kind string, live metav1.Object) string {
	for _, other := range r.holdings {
		if other.Release == r || other.Store.Cluster != r.Store.Cluster || other.changes && !other.has(other.planned, kind, live) {
			continue
		}
		if other.changes && other.Target.TakeOwnership == config.On || other.has(other.stored(), kind, live) {
			return other.Target.ID
		}
	}
	return ""
}

func (h holding) has(text, kind string, live metav1.Object) bool {
	if !strings.Contains(text, live.GetName()) {
		return false
	}
	documents := slices.DeleteFunc(manifest.Split(text, nil), func(d manifest.Document) bool { return !strings.Contains(d.Text, live.GetName()) })
	objects, _ := manifest.Select(documents, func(other schema.GroupVersionKind) bool { return other.Kind == kind })
	return slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetName() == live.GetName() && (live.GetNamespace() == "" || live.GetNamespace() == cmp.Or(o.GetNamespace(), h.Target.Namespace))
	})
}

// leaving is a live object that the plan drops.
type leaving struct {
	helm.Leaving
	subject string
}

// findLeaving returns the live objects of documents that known lacks, and adds them to it.
// What cannot be read is not deleted either, or fails the upgrade.
func (p *planner) findLeaving(documents []manifest.Document, known map[string]bool, unproven bool) (found []leaving, objects []diff.Object, err error) {
	for _, document := range documents {
		compared, err := p.parser.Objects(document)
		if err != nil {
			return nil, nil, err
		}
		for _, object := range compared {
			if known[object.Subject()] {
				continue
			}
			known[object.Subject()] = true
			if live, _ := p.live(&unstructured.Unstructured{Object: object.Content}); live != nil {
				found, objects = append(found, leaving{helm.Leaving{Object: live, Kind: live.GetKind(), Unproven: unproven}, object.Subject()}), append(objects, object)
			}
		}
	}
	return found, objects, nil
}

// noteLeaving keeps the objects that the next revision drops, and adds the removal of those that only failed revisions have.
func (p *planner) noteLeaving(made *plan, changes []diff.Change) ([]diff.Change, error) {
	others := slices.DeleteFunc(made.history.Unsettled(), func(head helm.Head) bool { return head.Revision == p.stored.Revision })
	if len(others) == 0 && !slices.ContainsFunc(changes, func(c diff.Change) bool { return c.Effect == diff.Deletes }) {
		return changes, nil
	}
	next, err := p.parser.Objects(manifest.Split(made.revision.Manifest, nil)...)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, object := range next {
		known[object.Subject()] = true
	}
	if made.leaving, _, err = p.findLeaving(manifest.Split(p.stored.Manifest, nil), known, p.stored.Revision != made.history.LastGood().Revision); err != nil {
		return nil, err
	}
	for _, head := range others {
		failed, err := p.Store.Load(p.ctx, head)
		if err != nil {
			return nil, err
		}
		found, objects, err := p.findLeaving(manifest.Split(failed.Manifest, nil), known, true)
		if err != nil {
			return nil, err
		}
		made.leaving, changes = append(made.leaving, found...), append(changes, diff.Objects(objects, nil)...)
	}
	return changes, nil
}

// markStaying corrects the removals of objects that will not be deleted.
func (r *Release) markStaying() {
	session := r.session(context.Background())
	for _, object := range r.plan.leaving {
		warning := session.WhyItStays(object.Leaving, r.plan.history)
		for i, change := range r.outcome.Changes {
			if warning != "" && change.Effect == diff.Deletes && change.Subject == object.subject {
				r.outcome.Changes[i].Effect = diff.Kept
				r.warn(warning)
			}
		}
	}
}
