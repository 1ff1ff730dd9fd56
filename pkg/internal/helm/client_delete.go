package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/event"
	"github.com/helm-sequence/helm-sequence/pkg/internal/cluster"
	"github.com/helm-sequence/helm-sequence/pkg/rollout"
)

// isGone is true where a delete with a UID precondition finds nothing, or a namesake.
func isGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// DeleteObject deletes exactly this object. One that has pods outlasts them, so that its absence means theirs.
func DeleteObject(ctx context.Context, c *cluster.Cluster, object *unstructured.Unstructured, withPods bool) error {
	kind := object.GroupVersionKind()
	served, err := c.Resolve(ctx, kind)
	if err != nil {
		return err
	}
	options := metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
	options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	if withPods && (kind.Group == "apps" || kind.Group == "batch") {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	if err := c.Client(served, object.GetNamespace()).Delete(ctx, object.GetName(), *options); err != nil && !isGone(err) {
		return fmt.Errorf("cannot delete %s/%s: %w", kind.Kind, object.GetName(), err)
	}
	return nil
}

// Delete is called for hooks and for --cleanup-on-fail.
func (c *client) Delete(resources kube.ResourceList) (*kube.Result, []error) {
	for _, info := range resources {
		if err := c.delete(info); err != nil {
			return nil, []error{c.fail(err)}
		}
	}
	return &kube.Result{Deleted: resources}, nil
}

// DeleteWithPropagationPolicy is called by an uninstall, for the newest revision's objects.
// If that one failed, earlier revisions' objects may be there too.
func (c *client) DeleteWithPropagationPolicy(resources kube.ResourceList, _ metav1.DeletionPropagation) (*kube.Result, []error) {
	c.removing = true
	resources = slices.Clone(resources)
	for _, head := range slices.Backward(c.History[:len(c.History)-1]) {
		if head.Status != release.StatusFailed && head.Status != release.StatusDeployed {
			break
		}
		earlier, err := c.load(head)
		if err != nil {
			return nil, []error{c.fail(err)}
		}
		applied, _ := c.Build(strings.NewReader(earlier.Manifest), false)
		resources = append(resources, applied.Difference(resources).Filter(func(info *resource.Info) bool {
			live, err := c.live(info)
			return err == nil && live.Annotations["meta.helm.sh/release-name"] != ""
		})...)
	}
	return c.Delete(resources)
}

func (c *client) delete(info *resource.Info) error {
	live, err := c.live(info)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(info.Mapping.GroupVersionKind)
	object.SetNamespace(live.Namespace)
	object.SetName(live.Name)
	object.SetUID(live.UID)
	subject := object.GetKind() + "/" + live.Name
	switch {
	case c.removing && !isHook(live) && live.Annotations[kube.ResourcePolicyAnno] == kube.KeepPolicy:
		return nil
	case !isHook(live) && !c.owns(live):
		c.Warn(subject + " now belongs to another release, and was left")
		return nil
	case c.mayBeRunning[subject] && rollout.RunsOnce(object.GroupVersionKind()):
		delete(c.mayBeRunning, subject)
		if err := c.awaitEarlierHook(object); err != nil {
			return err
		}
	}
	c.deleted = append(c.deleted, object)
	return DeleteObject(c.requests, c.Store.Cluster, object, !isHook(live))
}

// awaitEarlierHook lets a hook from an earlier run end by itself, since it may be a migration.
// How it ends does not matter, and one that cannot start is given up soon.
func (c *client) awaitEarlierHook(hook *unstructured.Unstructured) error {
	request := c.request(nil, event.RunningHooks)
	request.Objects, request.Written, request.Since, request.Hook = []*unstructured.Unstructured{hook}, false, time.Now(), true
	request.Policy.FailAfter = new(config.Duration(2 * time.Second))
	tell := request.Progress
	request.Progress = func(message string) { tell("from an earlier run, " + message) }
	ctx, cancel := Deadline(c.ctx, c.Extras.StepTimeout)
	defer cancel()
	if _, err := c.Watcher.Wait(ctx, request); errors.Is(err, ErrInterrupted) {
		return err
	} else if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w\nthis hook is from an earlier run and has not ended; delete it to go on without it", err)
	}
	return nil
}

// WaitForDelete waits for all that has been deleted since it was last called.
func (c *client) WaitForDelete(kube.ResourceList, time.Duration) error {
	ctx := c.ctx
	if c.failure != nil { // cleaning up, perhaps past the deadline
		ctx = c.requests
	}
	ctx, cancel := Deadline(ctx, c.Extras.StepTimeout)
	defer cancel()
	deleted := c.deleted
	c.deleted = nil
	return c.fail(c.Watcher.WaitGone(ctx, deleted, c.request(nil, event.RunningHooks).Progress))
}
