package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/internal/charts"
)

const maxDependencyDepth = 20

func (f *Fetcher) buildsDependencies() bool { return f.Flags == nil || f.Flags.DependencyUpdate }

// withLocalDependencies loads a chart and its file:// dependencies. Such a folder wins over
// a copy in charts/, which is only as fresh as the last helm dependency build.
func (f *Fetcher) withLocalDependencies(path, within string, trail []string) (*charts.Chart, error) {
	if slices.Contains(trail, path) || len(trail) > maxDependencyDepth {
		return nil, errors.New("it depends on itself")
	}
	loaded, err := f.folders.get(path, func() (*charts.Chart, error) { return charts.Load(path, within) })
	if err != nil || !f.buildsDependencies() {
		return loaded, err
	}
	subcharts := loaded.Subcharts
	for _, dependency := range loaded.Metadata.Dependencies {
		folder, local := strings.CutPrefix(dependency.Repository, "file://")
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(path, folder)
		}
		_, chartErr := os.Stat(filepath.Join(path, "Chart.yaml"))
		if _, err := os.Stat(folder); !local || err != nil || chartErr != nil {
			continue
		}
		subchart, err := f.withLocalDependencies(folder, within, append(slices.Clip(trail), path))
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", dependency.Name, err)
		} else if subchart.Metadata.Name != dependency.Name || !satisfies(subchart, dependency) {
			return nil, fmt.Errorf("dependency %s %s: %s holds %s %s", dependency.Name, dependency.Version, dependency.Repository, subchart.Metadata.Name, subchart.Metadata.Version)
		}
		subcharts = append(slices.DeleteFunc(slices.Clone(subcharts), func(c *charts.Chart) bool {
			return c.Metadata.Name == dependency.Name && (satisfies(c, dependency) || !declared(c, loaded))
		}), subchart)
	}
	return loaded.WithSubcharts(subcharts), nil
}

func satisfies(c *charts.Chart, dependency *chart.Dependency) bool {
	return c.Metadata.Name == dependency.Name && (dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, c.Metadata.Version))
}

func declared(subchart, parent *charts.Chart) bool {
	return slices.ContainsFunc(parent.Metadata.Dependencies, func(d *chart.Dependency) bool { return satisfies(subchart, d) })
}

// withRemoteDependencies fetches what Chart.yaml declares and charts/ lacks, at the version in Chart.lock if that still fits.
func (f *Fetcher) withRemoteDependencies(ctx context.Context, parent *charts.Chart, injected map[string]bool, depth int) (*charts.Chart, error) {
	if depth > maxDependencyDepth {
		return nil, errors.New("it depends on itself")
	}
	subcharts := slices.Clone(parent.Subcharts)
	var failures error
	for _, dependency := range parent.Metadata.Dependencies {
		named := slices.ContainsFunc(subcharts, func(c *charts.Chart) bool { return c.Metadata.Name == dependency.Name })
		fits := slices.ContainsFunc(subcharts, func(c *charts.Chart) bool { return satisfies(c, dependency) })
		fetchable := dependency.Repository != "" && !strings.HasPrefix(dependency.Repository, "file://") && f.buildsDependencies()
		switch {
		case fits || injected[dependency.Name] || named && (!fetchable || depth > 0):
		case fetchable:
			subchart, err := f.dependency(ctx, parent, dependency)
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("dependency %s: %w", dependency.Name, err))
				continue
			}
			outdated := func(c *charts.Chart) bool { return c.Metadata.Name == dependency.Name && !declared(c, parent) }
			subcharts = append(slices.DeleteFunc(subcharts, outdated), subchart)
		case depth > 0: // Helm checks only the top chart's
		case !f.buildsDependencies():
			failures = errors.Join(failures, fmt.Errorf("dependency %s is in Chart.yaml but not in charts/; pass --dependency-update", dependency.Name))
		default:
			failures = errors.Join(failures, fmt.Errorf("dependency %s is neither in charts/ nor at %q", dependency.Name, dependency.Repository))
		}
	}
	for i, subchart := range subcharts {
		var err error
		if subcharts[i], err = f.withRemoteDependencies(ctx, subchart, nil, depth+1); err != nil {
			failures = errors.Join(failures, fmt.Errorf("charts/%s: %w", subchart.Metadata.Name, err))
		}
	}
	if failures != nil {
		return nil, failures
	}
	return parent.WithSubcharts(subcharts), nil
}

func (f *Fetcher) dependency(ctx context.Context, parent *charts.Chart, dependency *chart.Dependency) (*charts.Chart, error) {
	locked, err := parent.Locked()
	if err != nil {
		return nil, err
	}
	version := dependency.Version
	for _, pin := range locked {
		if pin != nil && pin.Name == dependency.Name && pin.Repository == dependency.Repository && chartutil.IsCompatibleRange(dependency.Version, pin.Version) {
			version = pin.Version
		}
	}
	address := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(dependency.Repository, "@"), "alias:"), "/")
	var from *repository
	if config.IsURL(address) {
		from = new(f.repositoryAt(address))
		from.URL = address
	}
	found, err := f.fetch(ctx, address+"/"+dependency.Name, version, from)
	if err != nil {
		return nil, err
	}
	return found.chart, nil
}
