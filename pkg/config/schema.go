package config

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of a sequence file, for editors.
func Schema() ([]byte, error) {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", Anonymous: true, ExpandedStruct: true, Mapper: scalarSchema,
		LookupComment: func(t reflect.Type, name string) string {
			if name == "" {
				return ""
			}
			field, _ := t.FieldByName(name)
			return field.Tag.Get("help")
		},
	}
	schema := reflector.Reflect(&File{})
	schema.Title = "helm sequence file"
	extensions := map[string]*jsonschema.Schema{"^x-": jsonschema.TrueSchema}
	schema.PatternProperties = extensions
	for _, definition := range schema.Definitions {
		definition.PatternProperties = extensions
	}
	for _, t := range []reflect.Type{reflect.TypeFor[Wait](), reflect.TypeFor[Test](), reflect.TypeFor[PostRenderer](), reflect.TypeFor[Subchart]()} {
		long := schema.Definitions[t.Name()]
		short := long.Properties.Value(yamlKey(t.FieldByIndex(layoutOf(t).short)))
		schema.Definitions[t.Name()] = &jsonschema.Schema{OneOf: []*jsonschema.Schema{short, long}}
	}
	return json.MarshalIndent(schema, "", "  ")
}

func scalarSchema(t reflect.Type) *jsonschema.Schema {
	either := func(a, b *jsonschema.Schema) *jsonschema.Schema {
		return &jsonschema.Schema{OneOf: []*jsonschema.Schema{a, b}}
	}
	switch value := reflect.Zero(t).Interface().(type) {
	case choice:
		return &jsonschema.Schema{Enum: jsonChoices(value)}
	case Duration:
		return either(&jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+ ?(ms|s|m|h)? ?)+$`}, &jsonschema.Schema{Type: "number", Minimum: "0"})
	case Threshold:
		return either(&jsonschema.Schema{Type: "string", Pattern: thresholdForm.String()}, &jsonschema.Schema{Type: "integer", Minimum: "0"})
	case Values:
		return either(&jsonschema.Schema{Type: "string"}, &jsonschema.Schema{Type: "object"})
	}
	return nil
}
