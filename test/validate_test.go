package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestValidateRenders(t *testing.T) {
	s := newSite(t)
	const nilPointer = "{{ .Values.x.y }}"
	const fromCluster = `{{ (lookup "v1" "Secret" "a" "b").data.password }}`
	broken := map[string]string{"nil": nilPointer, "beside": nilPointer, "required": `{{ required "give x" .Values.x }}`, "yaml": "a: b: c", "kindless": "a: b"}
	doubtful := map[string]string{
		"lookup": fromCluster, "helper": `{{ include "password" . }}`, "tpl": "{{ tpl .Values.text . }}", "chart": "",
		"api":     `{{ if not (.Capabilities.APIVersions.Has "absent.example.com/v1") }}{{ fail "no CRD" }}{{ end }}`,
		"version": `{{ if semverCompare ">1.10-0" .Capabilities.KubeVersion.Version }}{{ fail "too new" }}{{ end }}`,
		"handed":  "{{ .Values.found.data.password }}",
	}
	list := func(templates map[string]string) (entries []string) {
		for name, template := range templates {
			s.chart(name, template)
			entries = append(entries, fmt.Sprintf("{name: %s, chart: ./%[1]s}", name))
		}
		return entries
	}
	s.write("beside/templates/other.yaml", `{{ if .Capabilities.APIVersions.Has "a/v1" }}{{ end }}`)
	s.releases(list(broken)...)
	report := s.fails("validate")
	for name := range broken {
		require.NotEmpty(s, report.release(name).Error, name)
	}
	require.Contains(s, report.release("nil").Error, "nil pointer")
	s.ok("validate", "--no-charts")

	s.releases(list(doubtful)...)
	s.write("helper/templates/_helpers.tpl", `{{ define "password" }}`+fromCluster+"{{ end }}")
	s.write("tpl/values.yaml", "text: '"+fromCluster+"'")
	s.write("handed/templates/other.yaml", `{{ $_ := set .Values "found" (lookup "v1" "Secret" "a" "b") }}`)
	s.edit("chart/Chart.yaml", "appVersion", "kubeVersion: <1.10\nappVersion")
	warnings := strings.Join(s.ok("validate").Warnings, "\n")
	for name := range doubtful {
		require.Contains(s, warnings, "release "+name+" does not render here, but may with a cluster")
	}
}

func TestValidateSeesEarlierCRDsAndPrintsNoObjects(t *testing.T) {
	s := newSite(t)
	s.chart("operator", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: hunter2hunter2}}")
	s.write("operator/crds/widget.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`)
	s.chart("user", `{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no CRD" }}{{ end }}`)
	s.releases("{name: operator, chart: ./operator}", "{name: user, chart: ./user, needs: [operator]}")
	report := s.ok("validate")
	require.Empty(s, report.Warnings)
	require.NotContains(s, report.stdout, "hunter2")
}

func TestValidateBlamesTheFileThatNamedTheChart(t *testing.T) {
	s := newSite(t)
	s.releases("{name: web, chart: ./app}")
	s.write("prod.yaml", "groups:\n- name: all\n  releases:\n  - name: web\n    chart: ./absent\n")
	require.Contains(s, s.fails("validate", "sequence.yaml", "prod.yaml").Error, "prod.yaml:5: release web")
}
