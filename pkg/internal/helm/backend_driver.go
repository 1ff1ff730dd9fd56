package helm

import (
	"context"
	"encoding/json"
	"errors"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/labels"
)

// driverBackend uses one of Helm's own drivers, for storage outside the cluster.
type driverBackend struct{ driver driver.Driver }

func (b driverBackend) heads(_ context.Context, selector labels.Set) ([]Head, error) {
	releases, err := b.driver.Query(selector)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	var heads []Head
	for _, r := range releases {
		heads = append(heads, headOf(r))
	}
	return heads, err
}

func headOf(r *release.Release) Head {
	return Head{Name: r.Name, Revision: r.Version, Status: r.Info.Status, Labels: withLabels(r.Labels, nil)}
}

func (b driverBackend) read(_ context.Context, head Head) ([]byte, error) {
	r, err := b.driver.Get(head.key())
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

func (b driverBackend) write(ctx context.Context, r entry, create bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if create {
		return b.driver.Create(headOf(r.Release).key(), r.Release)
	}
	return b.driver.Update(headOf(r.Release).key(), r.Release)
}

func (b driverBackend) remove(_ context.Context, head Head) error {
	_, err := b.driver.Delete(head.key())
	return err
}

func (driverBackend) label(context.Context, Head, map[string]*string) error { return ErrFixedLabels }

// ErrFixedLabels says that the storage driver writes labels only with a new revision.
var ErrFixedLabels = errors.New("this storage driver cannot change a revision's labels, so its owner and protection stay as they were until the next upgrade")
