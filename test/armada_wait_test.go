package test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// armadaJob is a template for a Job with the label task.
func armadaJob(name, annotations string) string {
	return `
		---
		apiVersion: batch/v1
		kind: Job
		metadata: {name: {{ .Release.Name }}-` + name + `, labels: {task: {{ .Release.Name }}-` + name + `}, annotations: {` + annotations + `}}
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:v1"}]}}}`
}

func TestArmadaWaitsForWhatPostHooksMake(t *testing.T) {
	s := newSite(t)
	s.write("app/templates/hook.yaml", armadaJob("hook", "helm.sh/hook: post-install"))
	s.write("site.yaml", s.armadaChart("v1", "native", "wait: {timeout: 300, resources: [{type: job, labels: {task: osh-native-hook}}]}")+
		s.armadaChart("v2", "late", "wait: {timeout: 300, resources: [{type: job, labels: {task: osh-late-hook}}]}")+armadaListing("native, late"))
	s.ok("up", "site.yaml")
}

func TestArmadaWaitsOnlyForWhatItSelects(t *testing.T) {
	s := newSite(t)
	s.createNamespace()
	const broken = "values: {tag: crash}, "
	s.write("site.yaml", s.armadaChart("v2", "unselected", broken+"wait: {labels: {app: none}}")+
		s.armadaChart("v2", "optional", broken+"wait: {resources: [{type: deployment, labels: {app: none}, required: false}]}")+
		s.armadaChart("v1", "selected", broken+"wait: {native: {enabled: false}, labels: {app: osh-selected}}")+
		s.armadaChart("v1", "native", broken+"wait: {resources: []}")+armadaListing("unselected, optional, selected, native"))
	failed := s.fails("up", "site.yaml", "--keep-going", "--fail-after", "1s")
	require.Empty(s, failed.release("osh-unselected").Error)
	require.Empty(s, failed.release("osh-optional").Error)
	require.Contains(s, failed.release("osh-selected").Error, "CrashLoopBackOff")
	require.Equal(s, []string{"failed"}, s.history("osh-selected"))
	require.Contains(s, failed.release("osh-native").Error, "CrashLoopBackOff")
}

func TestArmadaDeletesJobsBeforeAnUpgrade(t *testing.T) {
	s := newSite(t)
	s.write("app/templates/job.yaml", armadaJob("setup", ""))
	s.write("site.yaml", s.armadaChart("v1", "web", "upgrade: {no_hooks: false, pre: {delete: [{type: job, labels: {task: osh-web-setup}}]}}")+armadaListing("web"))
	jobAfter := func(args ...string) string {
		s.ok(append([]string{"up", "site.yaml"}, args...)...)
		return s.kubectl("get", "job/osh-web-setup", "-o", "jsonpath={.metadata.uid}")
	}
	first := jobAfter()
	require.Equal(s, first, jobAfter("--set", "chart:web:values.config.a=1", "--disable-update-pre", "--disable-update-post"))
	require.NotEqual(s, first, jobAfter("--set", "chart:web:values.config.a=2"))
	require.Len(s, s.history("osh-web"), 3)
}
