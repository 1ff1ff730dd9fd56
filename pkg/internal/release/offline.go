package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helm-sequence/helm-sequence/pkg/internal/cluster"
	"github.com/helm-sequence/helm-sequence/pkg/internal/manifest"
	"github.com/helm-sequence/helm-sequence/pkg/internal/render"
)

// offline returns a planner that sees no cluster: lookups find nothing.
func (r *Release) offline(ctx context.Context, apis *cluster.APIs, promised []string) *planner {
	p := &planner{Release: r, ctx: ctx, world: render.NewWorld(nil, apis), parser: manifest.Parser{Namespace: r.Target.Namespace}, values: r.Values}
	p.world.Promise(promised)
	return p
}

// Check parses the chart and validates the values against its schemas.
func (r *Release) Check(ctx context.Context) error {
	ready, err := r.offline(ctx, &cluster.APIs{}, nil).prepare()
	if err != nil {
		return err
	}
	return ready.job.CheckTemplates()
}

// Template renders a first install with no cluster, and returns the API versions that its CRDs bring.
func (r *Release) Template(ctx context.Context, apis *cluster.APIs, promised []string) ([]string, error) {
	p, made := r.offline(ctx, apis, promised), &plan{}
	output, err := p.renderWithCRDs(render.View{Revision: 1, IsInstall: true, Helm4: r.Helm4}, made, true)
	if err == nil {
		err = p.inspect(output, made)
	}
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	if len(made.crds) > 0 {
		for _, document := range crdDocuments(p.prepared.job.Chart.CRDObjects()) {
			fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", document.Source, strings.Trim(document.Text, "\n"))
		}
	}
	text.WriteString(output.Manifest)
	for _, hook := range output.Hooks {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	objects, err := p.parser.Objects(output.Documents()...)
	images := map[string]bool{}
	for _, object := range objects {
		if !manifest.IsCRD((&unstructured.Unstructured{Object: object.Content}).GroupVersionKind()) {
			findImages(object.Content["spec"], images)
		}
	}
	r.outcome.Manifest, r.outcome.Images, r.outcome.Warnings = text.String(), slices.Sorted(maps.Keys(images)), p.notes
	return made.provides, err
}

// findImages takes every field named image, since custom resources name theirs so too.
func findImages(value any, images map[string]bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			findImages(item, images)
		}
	case map[string]any:
		if image, _ := v["image"].(string); image != "" {
			images[image] = true
		}
		for _, item := range v {
			findImages(item, images)
		}
	}
}
