package config

import (
	"strconv"

	helmyaml "sigs.k8s.io/yaml"

	"go.yaml.in/yaml/v3"
)

// unquoted leaves true and 2 as they are, where a Go string would be written in quotes.
func unquoted[T ~string](text T) (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}, nil
}

// MarshalYAML implements yaml.Marshaler.
func (s Switch) MarshalYAML() (any, error) { return unquoted(s) }

// MarshalYAML implements yaml.Marshaler.
func (p Protection) MarshalYAML() (any, error) { return unquoted(p) }

// MarshalYAML implements yaml.Marshaler.
func (h HookPolicy) MarshalYAML() (any, error) { return unquoted(h) }

// MarshalYAML implements yaml.Marshaler.
func (t Threshold) MarshalYAML() (any, error) { return unquoted(t) }

// MarshalYAML implements yaml.Marshaler.
func (d Duration) MarshalYAML() (any, error) { return d.String(), nil }

// MarshalYAML writes inline values through Helm's encoder, which quotes by the rules that Helm reads by.
func (v Values) MarshalYAML() (any, error) {
	if v.Source != "" {
		return v.Source, nil
	}
	text, err := helmyaml.Marshal(v.Inline)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// jsonChoices returns a choice's values as JSON Schema writes them.
func jsonChoices(c choice) []any {
	var values []any
	for _, text := range c.choices() {
		if boolean, err := strconv.ParseBool(text); err == nil {
			values = append(values, boolean)
		} else {
			values = append(values, text)
		}
	}
	return values
}
