package release

import (
	"context"
	"errors"
	"fmt"

	"github.com/helm-sequence/helm-sequence/pkg/internal/helm"
)

// A release that has left its file is known only by these labels on its newest revision.
const (
	ownerLabel     = "helm-sequence/owner"
	protectedLabel = "helm-sequence/protected"
	orderLabel     = "helm-sequence/order"
)

// labels returns those that the newest revision should have. An empty value removes one.
func (r *Release) labels() map[string]string {
	wanted := map[string]string{}
	if r.Single != nil {
		for key, value := range r.Single.Labels {
			if wanted[key] = value; value == "null" {
				wanted[key] = ""
			}
		}
		return wanted
	}
	if wanted[protectedLabel] = ""; r.Target.Protected.On() {
		wanted[protectedLabel] = "true"
	}
	if r.Owner != "" {
		wanted[ownerLabel], wanted[orderLabel] = r.Owner, fmt.Sprintf("%04d.%04d", r.Target.Stage, r.Target.Step)
	}
	return wanted
}

// Relabel keeps the owner and the protection current, with no new revision. It comes before any release's
// turn, so that a release is protected even if the run never reaches it.
func (r *Release) Relabel(ctx context.Context) error {
	if r.plan == nil || r.plan.newest.Revision == 0 {
		return nil
	}
	if owner := OwnerOf(r.plan.newest); r.Owner != "" && owner != "" && owner != r.Owner {
		r.warn(fmt.Sprintf("was owned by %q, and is now owned by %q", owner, r.Owner))
	}
	err := r.Store.Relabel(ctx, r.plan.newest, r.labels())
	if errors.Is(err, helm.ErrFixedLabels) {
		r.warn(err.Error())
		return nil
	}
	return err
}

// OwnerOf returns the name of the file that owns a release, if any.
func OwnerOf(newest helm.Head) string { return newest.Labels[ownerLabel] }

// OrderOf returns text that sorts releases as their file last ordered them.
func OrderOf(newest helm.Head) string { return newest.Labels[orderLabel] }

// protected is true if the file says so, or said so when it was last applied.
func (r *Release) protected(newest helm.Head) bool {
	return r.Target.Protected.On() || newest.Labels[protectedLabel] != ""
}
