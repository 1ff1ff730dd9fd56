package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestReusedValuesDoNotPassForTheChartsOwn(t *testing.T) {
	s := newSite(t)
	s.chart("outer", "")
	s.edit("outer/Chart.yaml", "\nversion:", "\ndependencies: [{name: inner, version: '*'}]\nversion:")
	s.chart("outer/charts/inner", holding("{{ .Values.tag }}"))
	s.write("outer/charts/inner/values.yaml", "tag: v1")
	s.releases("{name: edited, chart: ./outer, values: [{x: a}]}", "{name: unset, chart: ./outer, values: [{x: a, inner: {}}]}", "{name: same, chart: ./outer, values: [{x: b}]}")
	s.ok("up", "--set", "unset:inner.tag=debug", "--set", "same:x=a")

	s.ok("upgrade", "unset", "./outer", "--reuse-values", "--set", "inner.tag=null")
	s.ok("upgrade", "same", "./outer", "--reuse-values", "--set", "x=b")
	require.Equal(s, "debug", s.heldValue("unset"))
	require.Equal(s, map[string]string{"edited": "none ok", "unset": "upgrade ok", "same": "none ok"}, s.ok("up").verdicts())
	require.Equal(s, "v1", s.heldValue("unset"))

	s.write("outer/charts/inner/values.yaml", "tag: v2")
	s.ok("upgrade", "edited", "./outer", "--reuse-values")
	require.Equal(s, "v1", s.heldValue("edited"))
	require.False(s, s.ok("upgrade", "edited", "./outer", "--reuse-values").Changed)
	s.ok("up", "--only", "edited")
	require.Equal(s, "v2", s.heldValue("edited"))
}

func TestALookupCountsInsideAHashHoweverItChanged(t *testing.T) {
	s := newSite(t)
	hashOf := func(expression string) string {
		return holding(`{{ print (randAlpha 8) ` + expression + ` | sha256sum | quote }}`)
	}
	const outside = `(lookup "v1" "Secret" .Release.Namespace "outside")`
	cases := []decisionCase{
		{name: "named", template: `{{ $names := "" }}{{ range (lookup "v1" "ServiceAccount" .Release.Namespace "").items }}{{ $names = print $names .metadata.name }}{{ end }}` + hashOf("$names")},
		{name: "appeared", template: hashOf(`(empty (lookup "v1" "ServiceAccount" .Release.Namespace "new"))`)},
		{name: "deleted", template: hashOf(`(dig "data" "password" "" ` + outside + `)`)},
		{name: "own", template: hashOf(`(dig "spec" "externalName" "" (lookup "v1" "Service" .Release.Namespace "own"))`) +
			"---\n{apiVersion: v1, kind: Service, metadata: {name: own}, spec: {type: ExternalName, externalName: db.invalid}}"},
		{name: "adopted", template: hashOf(`(dig "data" "password" "" ` + outside + `)`)},
	}
	writeDecisionCases(s, cases)
	s.createNamespace()
	s.kubectl("create", "secret", "generic", "outside", "--from-literal", "password=first-password")
	s.helm("install", "adopted", "./adopted")
	require.Equal(s, []string{"unknown"}, reasonCodes(s.ok("up").release("adopted")), "nothing says what it was rendered from")

	s.kubectl("create", "serviceaccount", "new")
	s.kubectl("delete", "secret", "outside")
	for _, r := range s.ok("up").Releases {
		assert.Equal(s, []string{"unknown"}, reasonCodes(r), r.ID)
	}
	assertNoNewRevision(s, "afterwards", s.ok("up"))
}

func TestABinaryValueCountsByItsBytes(t *testing.T) {
	s := newSite(t)
	s.chart("store", holding("{{ b64enc .Values.keys }}"))
	upgrade := func(content string) outcome {
		s.write("keys.bin", content)
		return s.ok("upgrade", "--install", "--create-namespace", "store", "./store", "--set-file", "keys=keys.bin")
	}
	upgrade("\xfe\xedkeystore\x80")
	require.False(s, upgrade("\xfe\xedkeystore\x80").Changed)
	require.True(s, upgrade("\xfe\xedkeystore\x81").Changed)
	edited := upgrade("\xfe\xedother keystore\x81")
	require.True(s, edited.release("store").Changes[0].Hidden)
}

func TestAdoptionFollowsWhatPlainHelmDid(t *testing.T) {
	s := newSite(t)
	s.chart("reused", holding(`"{{ .Values.tag }} {{ randAlpha 8 }}"`))
	s.write("reused/values.yaml", "tag: v1")
	s.chart("rolled", holding(`"{{ .Release.Revision }}"`))
	s.chart("nulls", "")
	s.edit("nulls/Chart.yaml", "\nversion:", "\ndependencies: [{name: inner, version: '*'}]\nversion:")
	s.chart("nulls/charts/inner", holding("{{ toJson .Values.conf | sha256sum | quote }}"))
	s.write("nulls/charts/inner/values.yaml", "conf: {a: 1, b: null}")
	s.releases("{name: reused, chart: ./reused, values: [{tag: v3}]}", "{name: rolled, chart: ./rolled}", "{name: nulls, chart: ./nulls}")

	s.helm("install", "reused", "./reused", "--create-namespace", "--set", "tag=v2")
	s.helm("upgrade", "reused", "./reused", "--reuse-values", "--set", "tag=v3")
	s.helm("install", "rolled", "./rolled")
	s.helm("rollback", "rolled", "1")
	s.helm("rollback", "rolled", "2")
	s.helm("install", "nulls", "./nulls")
	assertNoNewRevision(s, "adopted", s.ok("up"))
}

func TestAliasesOfOneSubchartRenderAsInTheHostingHelm(t *testing.T) {
	onBothHelms(t, func(s *site) {
		for folder, dependencies := range map[string]string{
			"outer":               "{name: middle, version: '*', alias: one}, {name: middle, version: '*', alias: two}",
			"outer/charts/middle": "{name: leaf, version: '*', alias: cache, condition: cache.enabled}",
		} {
			s.chart(folder, "")
			s.edit(folder+"/Chart.yaml", "\nversion:", "\ndependencies: ["+dependencies+"]\nversion:")
		}
		s.write("outer/charts/middle/values.yaml", "cache: {enabled: false}")
		s.chart("outer/charts/middle/charts/leaf", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Template.BasePath | replace "/" "-" }}"}}`)
		s.releases("{name: web, chart: ./outer, values: [one.yaml]}")
		s.write("one.yaml", "one: {cache: {enabled: true}}")
		s.helm("install", "web", "./outer", "--create-namespace", "--values", "one.yaml")
		require.Contains(s, s.identities(ofConfigMaps), "configmaps/outer-charts-one-charts-cache-templates")
		assertNoNewRevision(s, "adopted", s.ok("up"))
	})
}

func TestAPreviewIsProvisionalAfterAChangeThatItLooksUp(t *testing.T) {
	s := newSite(t)
	s.chart("source", holding("{{ .Values.value }}"))
	s.chart("reader", holding(`{{ dig "data" "value" "none" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}`))
	s.releases("{name: source, chart: ./source, values: [{value: one}]}", "{name: reader, chart: ./reader, needs: [source]}")
	s.ok("up")
	require.False(s, s.ok("diff").release("reader").Provisional)
	require.True(s, s.ok("diff", "--set", "source:value=two").release("reader").Provisional)
	require.Equal(s, event.Upgrade, s.ok("up", "--set", "source:value=two").release("reader").Action)
}
