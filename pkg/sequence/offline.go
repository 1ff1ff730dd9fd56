package sequence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/event"
	"github.com/helm-sequence/helm-sequence/pkg/internal/release"
	"github.com/helm-sequence/helm-sequence/pkg/internal/render"
)

// Capabilities stand in for a cluster.
type Capabilities struct {
	KubeVersion string
	APIVersions []string
}

// succeed closes a command that has one result for all releases, or an error for some.
func (n *run) succeed(err error) event.Report {
	for _, r := range n.releases {
		if r.Outcome().Result == event.Blocked && err == nil {
			r.Finish(nil, 0)
		}
	}
	return n.end(err)
}

// ValidateOptions are for Validate.
type ValidateOptions struct {
	// NoCharts stops at what Load has checked, and so fetches nothing.
	NoCharts bool
}

// Validate loads every chart and values file, and reports all that is wrong with them. It needs no cluster.
func (r *Runner) Validate(ctx context.Context, site *config.Site, options ValidateOptions) event.Report {
	n := r.begin(ctx, "validate", site)
	if options.NoCharts {
		return n.succeed(nil)
	}
	fetcher, err := n.lockedFetcher()
	if err != nil {
		return n.end(err)
	}
	defer fetcher.Close()
	var problems config.Problems
	for i, err := range n.each(func(r *release.Release) error {
		err := n.gatherOne(fetcher, r)
		if r.Chart != nil && err != nil { // the chart's own faults do not depend on the values
			_, chartErr := r.Chart.Helm(n.options.Helm4)
			return errors.Join(err, chartErr)
		} else if err != nil {
			return err
		}
		return r.Check(n.ctx)
	}) {
		r := n.releases[i]
		if r.Finish(err, 0); err != nil {
			problems.Add(r.Target.At, "release %s: %v", r.Target.ID, err)
		}
	}
	return n.end(problems.Err())
}

// Template renders every release as a first install, with no cluster. The manifests are not masked.
func (r *Runner) Template(ctx context.Context, site *config.Site, capabilities Capabilities) event.Report {
	n := r.begin(ctx, "template", site)
	apis, err := render.AssumedAPIs(capabilities.KubeVersion, capabilities.APIVersions)
	if err = cmp.Or(err, n.gather()); err != nil {
		return n.end(err)
	}
	failures := make([]error, len(n.releases))
	var promised, coming []string
	var previous *config.Target
	for _, r := range n.inOrder() {
		if previous != nil && order(previous, r.Target) < 0 {
			promised = slices.Clip(coming)
		}
		provided, err := r.Template(n.ctx, apis, promised)
		previous, coming, failures[slices.Index(n.releases, r)] = r.Target, append(coming, provided...), err
	}
	return n.succeed(n.refuse(failures))
}

// DiffSites compares two sites with no cluster: what would change if base were deployed and site applied over it.
func (r *Runner) DiffSites(ctx context.Context, base, site *config.Site, capabilities Capabilities) event.Report {
	before, n := r.begin(ctx, "diff", base), r.begin(ctx, "diff", site)
	defer before.cancel()
	n.shared.Preview = true
	if err := before.gather(); err != nil {
		return n.end(fmt.Errorf("in the base: %w", err))
	}
	apis, err := render.AssumedAPIs(capabilities.KubeVersion, capabilities.APIVersions)
	if err = cmp.Or(err, n.gather()); err != nil {
		return n.end(err)
	}
	identity := func(t *config.Target) [3]string { return [3]string{t.KubeContext, t.Namespace, t.Name} }
	bases, listed := map[[3]string]*release.Release{}, map[[3]string]bool{}
	for _, target := range site.Targets {
		listed[identity(target)] = true
	}
	for _, old := range before.releases {
		if bases[identity(old.Target)] = old; !listed[identity(old.Target)] {
			n.releases = append(n.releases, n.newRelease(old.Target))
		}
	}
	n.start()
	return n.end(n.refuse(n.each(func(r *release.Release) error { return r.CompareWith(n.ctx, bases[identity(r.Target)], apis) })))
}
