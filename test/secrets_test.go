package test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAValueIsHiddenHoweverItIsEscapedIntoASecret(t *testing.T) {
	s := newSite(t)
	s.chart("leaky", `
		apiVersion: v1
		kind: Secret
		metadata: {name: leaky}
		stringData:
		  json: {{ toJson .Values.asJSON | quote }}
		  url: {{ printf "db?auth=%s" (urlquery .Values.inURL) | quote }}
		  yaml: {{ toYaml .Values.asYAML | quote }}
		  text: {{ quote .Values.text }}
		  uncounted: {{ quote .Values.uncounted }}
		  mistyped: {{ .Values.mistyped | default "none" }}
		---
		`+holding("|\n    {{ quote .Values.password }} {{ toRawJson .Values.password }}\n    {{ .Values.level }}"))
	s.releases("{name: leaky, chart: ./leaky, values: [values.yaml], ignore: [{path: '*uncounted', count: false}]}")
	values := func(n int) {
		s.write("values.yaml", fmt.Sprintf(`
			level: %[1]d
			password: 'LEAK\quoted&1'
			asJSON: {word: "LEAK&<%[1]d"}
			inURL: "LEAK@/%[1]d"
			asYAML: {pin: 4815162%[1]d, words: "LEAK and as many more words after it as it takes for the line to be folded in two places or more %[1]d"}
			text: "pin: 4815163%[1]d\nword: \"LEAK\\\\%[1]d\"\n"`, n))
	}
	values(1)
	s.ok("up")
	const leak = "LEAK|481516"
	require.NotRegexp(s, leak, s.ok("diff", "--set", "leaky:uncounted=LEAK-123456").String())
	values(2)
	preview := s.ok("diff", "--full")
	require.Contains(s, preview.stdout, "asYAML.pin")
	require.NotRegexp(s, leak, preview.String())
	for _, mistyped := range []string{"48151649", "[LEAK-in-a-list]"} {
		require.NotRegexp(s, leak, s.fails("up", "--set-literal", "leaky:mistyped="+mistyped).String())
		require.NotRegexp(s, leak, s.helm("history", "leaky", "-o", "json"))
	}
}
