package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestSchemaAgreesWithTheParser(t *testing.T) {
	text, err := Schema()
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("sequence.json", document))
	schema, err := compiler.Compile("sequence.json")
	require.NoError(t, err)

	everyKey, err := os.ReadFile("testdata/v1.yaml")
	require.NoError(t, err)
	release := func(settings string) string {
		return "groups: [{name: g, releases: [{name: a, chart: ./a, " + settings + "}]}]"
	}
	for text, valid := range map[string]bool{
		string(everyKey): true,
		release("wait: false, test: true, timeout: 90, version: 1.10, postRenderer: ./x, subcharts: [./lib], x-note: 1"): true,
		release("wiat: false"):            false,
		release("wait: {settel: 1s}"):     false,
		release("protected: sometimes"):   false,
		release("timeout: soon"):          false,
		release("wait: {minReady: most}"): false,
	} {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		_, parseErr := parse(text)
		require.Equal(t, valid, parseErr == nil, "%s: %v", text, parseErr)
		require.Equal(t, valid, schema.Validate(value) == nil, "%s: %v", text, schema.Validate(value))
	}
}

func TestSchemaDescribesEveryKey(t *testing.T) {
	type node struct {
		Description string
		Properties  map[string]node
		OneOf       []node
		Defs        map[string]node `json:"$defs"`
	}
	text, err := Schema()
	require.NoError(t, err)
	var root node
	require.NoError(t, json.Unmarshal(text, &root))
	described := 0
	var visit func(node)
	visit = func(n node) {
		for key, property := range n.Properties {
			require.NotEmpty(t, property.Description, key)
			described++
		}
		for _, child := range slices.AppendSeq(n.OneOf, maps.Values(n.Defs)) {
			visit(child)
		}
	}
	visit(root)
	require.Greater(t, described, 70)
}
