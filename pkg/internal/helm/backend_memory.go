package helm

import (
	"context"
	"encoding/json"
	"errors"

	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/labels"
)

// memoryBackend forgets its releases when the run ends.
type memoryBackend struct{ *driver.Memory }

func (b memoryBackend) heads(_ context.Context, name string) ([]Head, error) {
	releases, err := b.Query(helmsOwn(name))
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	var heads []Head
	for _, r := range releases {
		heads = append(heads, headOf(r))
	}
	return heads, err
}

func (b memoryBackend) read(_ context.Context, head Head) ([]byte, error) {
	r, err := b.Get(head.key())
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

func (b memoryBackend) write(_ context.Context, r entry, create bool) error {
	if create {
		return b.Create(headOf(r.Release).key(), r.Release)
	}
	return b.Update(headOf(r.Release).key(), r.Release)
}

func (b memoryBackend) remove(_ context.Context, head Head) error {
	_, err := b.Delete(head.key())
	return err
}

func (b memoryBackend) label(_ context.Context, head Head, changes labels.Set) error {
	r, err := b.Get(head.key())
	if err == nil {
		r.Labels = withLabels(r.Labels, changes)
	}
	return err
}
