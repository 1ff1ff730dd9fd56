package test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTestCommandRunsEveryReleasesTests(t *testing.T) {
	s := newSite(t)
	s.releases(
		"{name: bad, chart: ./app, values: [{testTag: fail}]}", "{name: good, chart: ./app, needs: [bad], values: [{testTag: v1}]}",
		"{name: none, chart: ./app}", "{name: absent, chart: ./app}",
	)
	s.ok("up", "--only", "bad", "--only", "good", "--only", "none")
	report := s.fails("test")
	require.Equal(s, map[string]string{"bad": "none failed", "good": "none ok", "none": "none ok", "absent": "none failed"}, report.verdicts())
	require.Contains(s, report.release("bad").Error, "bad-test")
	require.Equal(s, "not installed", report.release("absent").Error)
	for id, tests := range map[string]string{"bad": "failed", "good": "passed", "none": ""} {
		require.Equal(s, tests, report.release(id).Tests)
		require.Equal(s, []string{"deployed"}, s.history(id))
	}
	require.Regexp(s, `Phase:\s+Succeeded`, s.helm("status", "good"))
	first := s.identities(ofPods)["pods/good-test"]
	s.ok("test", "--only", "good")
	require.NotEqual(s, first, s.identities(ofPods)["pods/good-test"])

	// With test: true, tests that have not passed fail an up that changes nothing.
	s.edit("sequence.yaml", "name: bad,", "name: bad, test: true,")
	require.Equal(s, "none failed", s.fails("up", "--only", "bad").verdicts()["bad"])
}

func TestActionsAroundAnUpgrade(t *testing.T) {
	s := newSite(t)
	s.chart("batch", `
		{{- range list "init" "other" }}
		---
		apiVersion: batch/v1
		kind: Job
		metadata: {name: {{ . }}, labels: {step: {{ . }}}}
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:{{ if eq . "init" }}{{ $.Values.tag }}{{ else }}v1{{ end }}"}]}}}
		{{- end }}
	`)
	s.releases("{name: web, chart: ./app}", `{name: db, chart: ./batch, needs: [web], values: [{tag: v1}],
		    preUpgrade: [{delete: {kind: Job, labels: {step: init}}}, {delete: {kind: Secret, labels: {name: db}}}],
		    postUpgrade: [{restart: {kind: Deployment, name: web}}]}`)
	s.ok("up")
	generation := func() string {
		return s.kubectl("get", "deployment", "web", "-o", "jsonpath={.status.observedGeneration}")
	}
	before := s.identities(ofJobs)
	require.False(s, s.ok("up").Changed)
	require.Equal(s, "1", generation(), "an action ran with no upgrade")

	s.ok("up", "--set", "db:tag=v2") // a Job's template is immutable
	after := s.identities(ofJobs)
	require.NotEqual(s, before["jobs/init"], after["jobs/init"])
	require.Equal(s, before["jobs/other"], after["jobs/other"])
	require.Equal(s, "2", generation())
	require.Equal(s, []string{"superseded", "deployed"}, s.history("db"))

	// A failed postUpgrade fails the revision, so that the next run does not skip it.
	s.edit("sequence.yaml", "restart: {kind: Deployment", "delete: {kind: Nonesuch")
	require.Contains(s, s.fails("up", "--set", "db:tag=v3").release("db").Error, "postUpgrade: ")
	require.Equal(s, []string{"superseded", "deployed", "failed"}, s.history("db"))
	s.edit("sequence.yaml", "{kind: Job, labels: {step: init}}", "{kind: Job}")
	require.Contains(s, s.fails("up").Error, "an empty selector")
}

func TestCRDsAreCreatedOrUpdatedAndNeverDeleted(t *testing.T) {
	s := newSite(t)
	group := s.namespace + ".example.com"
	s.chart("widgets", `
		{apiVersion: `+group+`/v1, kind: Widget, metadata: {name: "{{ .Release.Name }}"}}
		---
		{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}}
	`)
	s.write("widgets/crds/widget.yaml", fmt.Sprintf(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: widgets.%s, labels: {edition: first}}
		spec:
		  group: %[1]s
		  scope: Namespaced
		  names: {kind: Widget, plural: widgets}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
	`, group))
	edition := func() string {
		return s.kubectl("get", "crd", "widgets."+group, "-o", "jsonpath={.metadata.labels.edition}")
	}
	s.releases("{name: a, chart: ./widgets, crds: skip}")
	require.Contains(s, s.fails("up").release("a").Error, "Widget")
	s.releases("{name: a, chart: ./widgets}", "{name: b, chart: ./widgets}")
	s.ok("up")
	s.edit("widgets/crds/widget.yaml", "first", "second")
	s.ok("up")
	require.Equal(s, "first", edition())
	s.edit("sequence.yaml", "name: a,", "name: a, crds: update,")
	s.ok("up")
	require.Equal(s, "second", edition())
	s.ok("down", "--yes", "--only", "a")
	require.Equal(s, "second", edition())

	// A release whose kind has gone can still be taken down.
	s.kubectl("delete", "crd", "widgets."+group)
	s.eventually("the kind is gone", func() bool { return !strings.Contains(s.kubectl("api-versions"), group) })
	require.Contains(s, fmt.Sprint(s.ok("down", "--yes").release("b").Warnings), `does not serve the kind "Widget"`)
	require.Empty(s, s.history("b"))
	require.NotContains(s, s.identities(ofConfigMaps), "configmaps/b")
}

func TestEachReleaseGoesToItsOwnContext(t *testing.T) {
	s := newSite(t)
	s.markerChart()
	s.ownedFile("sequence.yaml", "shop", "near", "far, kubeContext: edge")
	var strays atomic.Int32
	never := func(name string) string {
		return s.meddlingProxy(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
			if strings.HasSuffix(r.URL.Path, name) || strings.Contains(r.URL.Path, "."+name+".") {
				strays.Add(1)
			}
			api.ServeHTTP(w, r)
		})
	}
	both := s.withServers(map[string]string{"local": never("far"), "edge": never("near")})
	report := both.ok("up")
	require.Len(s, report.Clusters, 2)
	require.Equal(s, "local", report.release("near").KubeContext)
	require.Equal(s, "edge", report.release("far").KubeContext)
	// Both contexts lead to one cluster, where neither release is the other context's orphan.
	require.Equal(s, map[string]string{"near": "none ok", "far": "none ok"}, both.ok("up", "--prune").verdicts())
	require.Zero(s, strays.Load())
	require.Contains(s, both.fails("up", "--kube-context", "local").Error, `has kubeContext "edge"`)
	require.Contains(s, s.fails("up").Error, "edge")
}

func TestSettingsOfOneUpgrade(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.write("hooks.yaml", `jobs: {init: {when: pre-install}, migrate: {when: pre-upgrade}}`)
	s.releases(
		"{name: plain, chart: ./app, values: [hooks.yaml]}", "{name: recreates, chart: ./app, recreatePods: true}", "{name: forces, chart: ./app, force: true}",
		"{name: hookless, chart: ./app, noHooks: true, values: [hooks.yaml]}", "{name: once, chart: ./app, noHooks: upgrade, values: [hooks.yaml]}",
		"{name: short, chart: ./app, historyMax: 2}",
	)
	s.ok("up")
	podOf := func(name string) string { return s.kubectl("get", "pods", "-l", "app="+name, "-o", "name") }
	plainPod, recreatedPod := podOf("plain"), podOf("recreates")
	s.kubectl("label", "configmap", "plain", "forces", "by=hand")
	s.ok("up", "--set", "*:config.a=b")

	require.Equal(s, plainPod, podOf("plain"))
	require.NotEqual(s, recreatedPod, podOf("recreates"))
	require.Equal(s, "configmap/plain\n", s.kubectl("get", "configmaps", "-l", "by=hand", "-o", "name"))
	require.Equal(s, "job.batch/once-init\njob.batch/plain-init\njob.batch/plain-migrate\n", s.kubectl("get", "jobs", "-o", "name"))
	require.Equal(s, 3, s.ok("up", "--only", "short").release("short").Revision)
	require.Equal(s, []string{"superseded", "deployed"}, s.history("short"))
}

func TestTakeOwnershipMovesAnObjectForGood(t *testing.T) {
	s := newSite(t)
	s.chart("shared", `{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {by: "{{ .Release.Name }}"}}`)
	s.must("kubectl", "create", "namespace", s.namespace)
	s.kubectl("create", "configmap", "shared")
	uid := s.identities(ofConfigMaps)["configmaps/shared"]
	s.write("sequence.yaml", "{name: shop, groups: [{name: all, releases: [{name: old, chart: ./shared, atomic: true}]}]}")
	require.Contains(s, s.fails("up").release("old").Error, "cannot be imported")
	s.edit("sequence.yaml", "atomic", "takeOwnership")
	s.ok("up")

	s.edit("sequence.yaml", "name: old", "name: renamed")
	s.ok("up", "--prune")
	require.Empty(s, s.history("old"))
	require.Equal(s, uid, s.identities(ofConfigMaps)["configmaps/shared"])
	require.Equal(s, "renamed", s.kubectl("get", "configmap", "shared", "-o", "jsonpath={.data.by}"))
}

func TestHelm4AppliesServerSideAfterUs(t *testing.T) {
	s := newSite(t).under("helm4")
	s.releases("{name: web, chart: ./app, values: [{config: {a: one, dropped: x}}]}")
	s.ok("up")
	s.ok("up", "--set", "web:tag=v2")
	s.helm("upgrade", "web", "./app", "--server-side=true", "--set", "tag=v3,config.a=two")
	require.JSONEq(s, `{"a":"two"}`, s.kubectl("get", "configmap", "web", "-o", "jsonpath={.data}"))
	s.ok("up")
	s.helm("rollback", "web", "3")
	s.helm("uninstall", "web")
	require.Empty(s, s.identities(ofSecrets, ofDeployments))
}

func TestPreviewNamesAMissingNamespaceOnce(t *testing.T) {
	s := newSite(t)
	s.markerChart()
	s.ownedFile("sequence.yaml", "shop", "db", "web")
	preview := s.ok("diff")
	require.Equal(s, []string{"the namespace " + s.namespace + " would be created"}, preview.Warnings)
	require.Empty(s, preview.release("web").Warnings)
}
