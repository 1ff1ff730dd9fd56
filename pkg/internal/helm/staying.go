package helm

import (
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"
)

// Installed reports whether some release has written the object.
func Installed(live metav1.Object) bool {
	return live.GetAnnotations()["meta.helm.sh/release-name"] != ""
}

// owns is false for an object that another release has taken over.
func (s *Session) owns(live metav1.Object) bool {
	marks := live.GetAnnotations()
	return !Installed(live) || marks["meta.helm.sh/release-name"] == s.Name && marks["meta.helm.sh/release-namespace"] == s.Store.Namespace
}

func isKept(object metav1.Object) bool {
	return object.GetAnnotations()[kube.ResourcePolicyAnno] == kube.KeepPolicy
}

// Leaving is a live object that the release no longer has.
type Leaving struct {
	metav1.Object
	Kind string
	// Unproven is true if only failed revisions had it.
	Unproven bool
}

// WhyItStays returns a warning if the object must not be deleted. history is from before the present action.
func (s *Session) WhyItStays(o Leaving, history History) string {
	why := ""
	switch {
	case !s.owns(o):
		why = "now belongs to another release"
	case o.Unproven && (!Installed(o) || history.predates(o)):
		why = "was there before the revision that failed"
	case s.WantedBy != nil:
		if other := s.WantedBy(o.Kind, o); other != "" {
			why = "is also an object of " + other
		}
	}
	if why == "" {
		return ""
	}
	return o.Kind + "/" + o.GetName() + " " + why + ", and stays"
}

// predates compares the server's own times. It cannot tell once the first failed revision has left the history.
func (h History) predates(live metav1.Object) bool {
	failed := h.Unsettled()
	if len(failed) == 0 {
		return false
	}
	first, before := failed[len(failed)-1], h[:len(h)-len(failed)].Newest()
	return first.Revision == before.Revision+1 && live.GetCreationTimestamp().Time.Before(first.Created)
}

// stays warns of an object that is not to be deleted.
func (c *client) stays(info *resource.Info, live metav1.Object) bool {
	unproven := len(c.before.Unsettled()) > 0 && !c.proven().Contains(info)
	warning := c.WhyItStays(Leaving{live, info.Mapping.GroupVersionKind.Kind, unproven}, c.before)
	if warning != "" {
		c.Warn(warning)
	}
	return warning != ""
}

// lastGoodObjects is empty if they cannot be read, which only spares more.
func (c *client) lastGoodObjects() (objects kube.ResourceList) {
	if head := c.before.LastGood(); head.Revision > 0 {
		if good, err := c.load(head); err == nil {
			objects, _ = c.Build(strings.NewReader(good.Manifest), false)
		}
	}
	return objects
}
