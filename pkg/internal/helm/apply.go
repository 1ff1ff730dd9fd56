package helm

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// Revision is a finished render, to be applied and stored byte for byte.
type Revision struct {
	Number   int
	Chart    *chart.Chart // with the record among its annotations
	Values   map[string]any
	Manifest string
	Hooks    []*release.Hook
	Notes    string
	// Repair is true if only the cluster changed. Jobs and Pods that are gone then stay gone.
	Repair bool
	// Finish is the last step before the revision counts as deployed.
	Finish func() error
}

// rendered hands Helm our manifest in place of the stub chart's empty one.
type rendered string

func (r rendered) Run(*bytes.Buffer) (*bytes.Buffer, error) {
	return bytes.NewBufferString(string(r)), nil
}

// Apply installs or upgrades. Whatever happens, the revision ends deployed or failed.
func (s *Session) Apply(ctx context.Context, revision Revision) error {
	r, end := s.begin(ctx)
	defer end()
	install := len(s.History) == 0 || s.History.Newest().Status == release.StatusUninstalled
	pre, post := release.HookPreUpgrade, release.HookPostUpgrade
	if r.client.phase = event.Upgrading; install {
		r.client.phase, pre, post = event.Installing, release.HookPreInstall, release.HookPostInstall
	}
	failed, err := s.failedRevisions()
	if err != nil {
		return err
	}
	hooks := r.client.resumeHooks(revision.Hooks, failed)
	if !install && s.History.LastGood().Revision == 0 {
		carryOver(hooks, failed, release.HookPreInstall, pre)
		carryOver(hooks, failed, release.HookPostInstall, post)
	}
	r.client.repair, r.client.postHooks = revision.Repair, !s.skipsHooks(install) && hasHooks(hooks, post)
	r.ledger.shape = func(created *release.Release) error {
		if created.Version != revision.Number {
			return ErrMoved
		}
		created.Chart, created.Hooks, created.Info.Notes = revision.Chart, hooks, revision.Notes
		return nil
	}
	// Actions always render, so they are given a chart with nothing in it.
	stub := &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: revision.Chart.Name(), Version: revision.Chart.Metadata.Version}}
	force, adopt := s.Settings.Force == config.On, s.Settings.TakeOwnership == config.On
	if install {
		a := action.NewInstall(r.Configuration)
		a.ReleaseName, a.Namespace, a.Replace, a.PostRenderer = s.Name, s.Store.Namespace, len(s.History) > 0, rendered(revision.Manifest)
		a.Wait, a.DisableHooks, a.Force, a.TakeOwnership, a.Description = true, s.skipsHooks(true), force, adopt, s.Extras.Description
		_, err = a.Run(stub, revision.Values)
	} else {
		a := action.NewUpgrade(r.Configuration)
		a.Namespace, a.ResetValues, a.PostRenderer, a.MaxHistory = s.Store.Namespace, true, rendered(revision.Manifest), *s.Settings.HistoryMax
		a.Wait, a.DisableHooks, a.Force, a.TakeOwnership, a.Description = true, s.skipsHooks(false), force, adopt, s.Extras.Description
		a.CleanupOnFail = s.Extras.CleanupOnFail
		_, err = a.Run(s.Name, stub, revision.Values)
	}
	if err = r.explain(err); err == nil {
		err = r.client.waitAfterHooks()
	}
	if err == nil && revision.Finish != nil {
		err = revision.Finish()
	}
	return r.ledger.settle(err)
}

// failedRevisions returns those since the last good one. Each may have applied some of its objects.
func (s *Session) failedRevisions() ([]*release.Release, error) {
	var failed []*release.Release
	for _, head := range slices.Backward(s.History) {
		if head.Status.IsPending() {
			continue
		} else if head.Status != release.StatusFailed {
			break
		}
		r, err := s.load(head)
		if err != nil {
			return nil, err
		}
		failed = append(failed, r)
	}
	return failed, nil
}

// resumeHooks returns copies of the hooks, ready to run over whatever the failed revisions' hooks left behind.
func (c *client) resumeHooks(planned []*release.Hook, failed []*release.Release) []*release.Hook {
	hooks := make([]*release.Hook, len(planned))
	for i, original := range planned {
		hook := new(*original)
		hooks[i] = hook
		for _, r := range failed {
			for _, earlier := range r.Hooks {
				if earlier.Kind != hook.Kind || earlier.Name != hook.Name || earlier.LastRun.Phase == "" {
					continue
				}
				allowRerun(hook)
				// One that timed out and has been edited since is being replaced on purpose.
				if earlier.Manifest == hook.Manifest || strings.HasPrefix(r.Info.Description, describe(ErrInterrupted)) {
					c.mayBeRunning[fmt.Sprintf("%s/%s", hook.Kind, hook.Name)] = true
				}
			}
		}
	}
	return hooks
}

// allowRerun lets a hook replace its own leftover, unless that may be meant to last, as a claim or a Secret is.
func allowRerun(hook *release.Hook) {
	transient := hook.Kind == "Job" || hook.Kind == "Pod" || slices.Contains(hook.DeletePolicies, release.HookSucceeded)
	if transient && !slices.Contains(hook.DeletePolicies, release.HookBeforeHookCreation) {
		hook.DeletePolicies = append(slices.Clip(hook.DeletePolicies), release.HookBeforeHookCreation)
	}
}

// carryOver makes install hooks that never completed run with the upgrade that mends a failed first install.
func carryOver(hooks []*release.Hook, failed []*release.Release, from, to release.HookEvent) {
	if slices.ContainsFunc(failed, func(r *release.Release) bool { return hasHooks(r.Hooks, from) && !unfinished(r.Hooks, from) }) {
		return
	}
	for _, hook := range hooks {
		if slices.Contains(hook.Events, from) && !slices.Contains(hook.Events, to) {
			hook.Events = append(slices.Clip(hook.Events), to)
		}
	}
}
