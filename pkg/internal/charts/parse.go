package charts

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/helm-sequence/helm-sequence/pkg/internal/yamlfile"
)

type parsedFiles struct {
	chart    *chart.Chart     // without values or subcharts
	defaults []map[string]any // one for each document of values.yaml
}

func (c *Chart) parsed() (*parsedFiles, error) {
	c.own.parse.Do(func() {
		var files []*loader.BufferedFile
		for _, file := range c.Files {
			if file.Name != "values.yaml" {
				files = append(files, &loader.BufferedFile{Name: file.Name, Data: file.Data})
			}
		}
		c.own.parsed = &parsedFiles{}
		if c.own.parsed.chart, c.own.err = loader.LoadFiles(files); c.own.err == nil {
			c.own.parsed.defaults, c.own.err = parseDefaults(c.file("values.yaml"))
		}
	})
	return c.own.parsed, c.own.err
}

func parseDefaults(data []byte) ([]map[string]any, error) {
	text, err := yamlfile.Read(bytes.NewReader(data))
	if err == nil {
		err = yamlfile.Check(text)
	}
	var documents []map[string]any
	if err == nil {
		if documents, err = yamlfile.TrustedValues(text); err != nil {
			_, located := yamlfile.Values(text)
			err = cmp.Or(located, err)
		}
	}
	for _, document := range documents {
		err = cmp.Or(err, yamlfile.CheckDepth(document))
	}
	if err != nil {
		return nil, fmt.Errorf("values.yaml (the chart's default values): %w", err)
	}
	return documents, nil
}

// Helm returns a copy for Helm's functions, which change the charts that they are given.
// Helm 4 merges the documents of a values.yaml, where Helm 3 reads the first.
func (c *Chart) Helm(helm4 bool) (*chart.Chart, error) {
	parsed, err := c.parsed()
	if err != nil {
		return nil, err
	}
	loaded := *parsed.chart
	loaded.Metadata = CopyMetadata(c.Metadata)
	if len(parsed.defaults) > 0 {
		loaded.Values = parsed.defaults[0]
	}
	if helm4 && len(parsed.defaults) > 1 {
		loaded.Values = yamlfile.Merge(parsed.defaults...)
	}
	for _, subchart := range c.Subcharts {
		child, err := subchart.Helm(helm4)
		if err != nil {
			return nil, fmt.Errorf("charts/%s/%w", subchart.Metadata.Name, err)
		}
		loaded.AddDependency(child)
	}
	return &loaded, nil
}

// CopyMetadata copies as deep as Helm's processing of dependencies writes.
func CopyMetadata(original *chart.Metadata) *chart.Metadata {
	metadata := *original
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	return &metadata
}
