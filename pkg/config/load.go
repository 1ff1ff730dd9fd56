package config

import (
	"cmp"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/helm-sequence/helm-sequence/pkg/internal/yamlfile"
)

// Each document is merged into a copy of all before it.
const maxDocuments = 100

// Source is the text of one file.
type Source struct {
	Name string // for messages
	Dir  string // the absolute folder that its paths are relative to
	Text []byte
}

// Parse merges the sources, later over earlier, and checks the result. Its error is Problems.
func Parse(sources ...Source) (*File, error) {
	d := &decoder{origins: map[*yaml.Node]*Source{}}
	var merged *yaml.Node
	for _, source := range sources {
		roots, err := yamlfile.Documents(yamlfile.FromJSON(source.Text))
		if fault := (*yamlfile.Error)(nil); errors.As(err, &fault) {
			d.problems.Add(Position{source.Name, fault.Line}, "%s", fault.Message)
		}
		if len(roots) > maxDocuments {
			d.problems.Add(Position{File: source.Name}, "%d documents are more than the limit of %d; join them", len(roots), maxDocuments)
			return nil, d.problems.Err()
		}
		for _, root := range roots {
			d.register(root, &source)
			merged = d.merge(merged, root, "")
		}
		if err != nil {
			return nil, d.problems.Err()
		}
	}
	if merged == nil {
		for _, source := range sources {
			d.problems.Add(Position{File: source.Name}, "the file is empty; it needs a list of groups")
		}
		return nil, cmp.Or(d.problems.Err(), errors.New("no file was given"))
	}
	if count := countReleases(merged); count > maxReleases { // before each costs a decoded struct
		d.fail(merged, tooManyReleases, count, maxReleases)
		return nil, d.problems.Err()
	}
	file := d.file(merged)
	if err := append(d.problems, file.problems()...).Err(); err != nil {
		return nil, err
	}
	return file, nil
}

func countReleases(root *yaml.Node) (count int) {
	if groups := yamlfile.Field(root, "groups"); groups != nil {
		for _, group := range groups.Content {
			if releases := yamlfile.Field(group, "releases"); releases != nil {
				count += len(releases.Content)
			}
		}
	}
	return count
}

// register notes which file each node came from, and reports duplicate keys.
func (d *decoder) register(node *yaml.Node, source *Source) {
	if d.origins[node] != nil {
		return
	}
	d.origins[node] = source
	for _, child := range node.Content {
		d.register(child, source)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if first, repeated := lines[key.Value]; repeated {
			d.fail(key, "the key %q is already set on line %d; keep one", key.Value, first)
		}
		lines[key.Value] = key.Line
	}
}

// merge lays one node over another without changing either, since aliases share nodes.
func (d *decoder) merge(under, over *yaml.Node, key string) *yaml.Node {
	listed := key == "groups" || key == "releases" || key == "values"
	if under != nil && listed && yamlfile.IsNull(over) {
		return under
	}
	if under == nil || under.Kind != over.Kind {
		return over
	}
	merged := *under
	merged.Content = slices.Clone(under.Content)
	d.origins[&merged] = d.origins[under]
	switch {
	case over.Kind == yaml.MappingNode:
		d.mergeFields(&merged, over)
	case over.Kind != yaml.SequenceNode || !listed:
		return over
	case key == "values":
		merged.Content = append(merged.Content, over.Content...)
	default:
		d.mergeEntries(&merged, over)
	}
	return &merged
}

func (d *decoder) mergeFields(merged, over *yaml.Node) {
	places := map[string]int{}
	for i := 0; i < len(merged.Content); i += 2 {
		places[merged.Content[i].Value] = i + 1
	}
	for i := 0; i < len(over.Content); i += 2 {
		key, value := over.Content[i], over.Content[i+1]
		if place, exists := places[key.Value]; exists {
			merged.Content[place] = d.merge(merged.Content[place], value, key.Value)
		} else {
			merged.Content = append(merged.Content, key, value)
		}
	}
}

// mergeEntries matches groups and releases by identity. Each is matched once, so that a duplicate stays one.
func (d *decoder) mergeEntries(merged, over *yaml.Node) {
	places := map[string]int{}
	for i, entry := range merged.Content {
		places[identity(entry)] = i
	}
	for _, entry := range over.Content {
		if place, exists := places[identity(entry)]; exists {
			merged.Content[place] = d.merge(merged.Content[place], entry, "")
			delete(places, identity(entry))
		} else {
			merged.Content = append(merged.Content, entry)
		}
	}
}

func identity(entry *yaml.Node) string {
	for _, key := range []string{"id", "name"} {
		if value := yamlfile.Field(entry, key); value != nil {
			return value.Value
		}
	}
	return ""
}
