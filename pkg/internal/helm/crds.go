package helm

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/internal/cluster"
	"github.com/helm-sequence/helm-sequence/pkg/rollout"
)

// ApplyCRDs creates the objects of a chart's crds/ folders, and updates them if the release says so.
// Unlike Helm, it also waits for those that exist, which another release may have created a moment ago.
func (s *Session) ApplyCRDs(ctx context.Context, crds []*unstructured.Unstructured) error {
	for _, crd := range crds {
		resource, err := s.Store.Cluster.Resolve(ctx, crd.GroupVersionKind())
		if err != nil {
			return fmt.Errorf("crds/: %s: %w", crd.GetName(), err)
		}
		client := s.Store.Cluster.Client(resource, cmp.Or(crd.GetNamespace(), s.Store.Namespace))
		if s.Settings.CRDs == config.UpdateCRDs {
			_, err = client.Apply(ctx, crd.GetName(), crd, metav1.ApplyOptions{FieldManager: cluster.FieldManager, Force: true})
		} else {
			_, err = client.Create(ctx, crd, metav1.CreateOptions{FieldManager: cluster.FieldManager})
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("crds/: %s: %w", crd.GetName(), err)
		}
	}
	return s.Await(ctx, rollout.Request{Objects: crds, Since: time.Now()})
}
