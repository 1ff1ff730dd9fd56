package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helm-sequence/helm-sequence/pkg/internal/cluster"
)

// nameFinalizersAfter keeps the finalizers of an ordinary deletion out of the progress lines.
const nameFinalizersAfter = 5 * time.Second

// WaitGone returns when none of the objects exists with its UID. It names the finalizers that hold one up.
func (w *Watcher) WaitGone(ctx context.Context, objects []*unstructured.Unstructured, progress func(string)) error {
	began, told := time.Now(), ""
	obstacles := map[*unstructured.Unstructured]string{}
	objects = slices.Clone(objects)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		objects = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool {
			obstacle, gone := w.remains(ctx, o)
			if ctx.Err() == nil || obstacles[o] == "" {
				obstacles[o] = fmt.Sprintf("%s/%s %s", o.GetKind(), o.GetName(), obstacle)
			}
			return gone
		})
		if len(objects) == 0 {
			return nil
		}
		if obstacle := obstacles[objects[0]]; time.Since(began) > nameFinalizersAfter && obstacle != told {
			told = obstacle
			progress(obstacle)
		}
		if err := cluster.Sleep(ctx, pause); err != nil {
			var lines []string
			for _, o := range objects[:min(len(objects), maxObjects)] {
				lines = append(lines, obstacles[o])
			}
			return fmt.Errorf("%w\n%s", err, strings.Join(lines, "\n"))
		}
	}
}

func (w *Watcher) remains(ctx context.Context, o *unstructured.Unstructured) (obstacle string, gone bool) {
	resource, err := w.cluster.Resolve(ctx, o.GroupVersionKind())
	var live *metav1.PartialObjectMetadata
	if err == nil {
		live, err = w.cluster.Metadata.Resource(resource.GroupVersionResource).Namespace(o.GetNamespace()).Get(ctx, o.GetName(), metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || err == nil && live.UID != o.GetUID():
		return "", true
	case err != nil:
		return "cannot be read: " + err.Error(), false
	case len(live.Finalizers) > 0:
		return "is held by the finalizers " + strings.Join(live.Finalizers, ", "), false
	}
	return "is still terminating", false
}
