package test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestUpgradeTakesEveryFlagOfHelms(t *testing.T) {
	onBothHelms(t, func(s *site) {
		flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(s.helm("upgrade", "--help"), -1)
		require.Greater(s, len(flags), 50)
		args := []string{"upgrade"}
		for _, flag := range flags {
			if flag[1] != "--help" {
				args = append(args, flag[1]+map[bool]string{true: "=a=b", false: "=1"}[flag[1] == "--labels"])
			}
		}
		// With no release named, it stops once the flags are parsed.
		r := s.start(s.command(bed.root+"/bin/helm-sequence", args...))()
		require.Contains(s, r.stderr, "upgrade takes a release and a chart")
	})
}

func TestUpgradeSkipsANoOpAndFollowsHelmsRulesForValues(t *testing.T) {
	onBothHelms(t, func(s *site) {
		upgrade := func(args ...string) event.Release {
			s.Helper()
			return s.ok(append([]string{"upgrade", "web", "./app"}, args...)...).release("web")
		}
		values := func() string { return s.helm("get", "values", "web", "-o", "json") }
		require.Contains(s, s.fails("upgrade", "web", "./app").Error, "has no deployed releases")
		require.Contains(s, s.fails("upgrade", "web", "./app", "--install").release("web").Error, "not found")

		s.write("app/templates/NOTES.txt", "Hello from {{ .Release.Name }}")
		require.Equal(s, "Hello from web", upgrade("-i", "--create-namespace", "--set", "config.a=x", "--wait").Notes)
		require.Equal(s, event.None, upgrade("--set", "config.a=x", "--wait").Action)
		require.Equal(s, event.None, upgrade().Action, "with no values, the old ones are kept")
		require.Equal(s, 2, upgrade("--always", "--description", "on purpose").Revision)
		require.Contains(s, s.helm("history", "web"), "on purpose")

		s.edit("app/values.yaml", "replicas: 1", "replicas: 2")
		upgrade("--reuse-values", "--set", "config.b=z")
		require.JSONEq(s, `{"config": {"a": "x", "b": "z"}}`, values())
		require.EqualValues(s, 1, *s.liveDeployment("web").Spec.Replicas, "--reuse-values keeps the old defaults")
		require.Equal(s, event.None, upgrade("--reuse-values", "--set", "config.b=z").Action)

		require.Equal(s, event.Upgrade, upgrade("--reset-then-reuse-values").Action)
		require.EqualValues(s, 2, *s.liveDeployment("web").Spec.Replicas)
		require.JSONEq(s, `{"config": {"a": "x", "b": "z"}}`, values())

		require.Equal(s, event.Planned, upgrade("--reset-values", "--dry-run").Result)
		upgrade("--reset-values")
		require.JSONEq(s, `null`, values())

		require.Equal(s, event.None, upgrade("--labels", "team=shop").Action)
		require.Contains(s, s.helm("list", "--selector", "team=shop"), "web")
	})
}

func TestWaitRolloutFailsTheReleaseAndAtomicRollsBack(t *testing.T) {
	onBothHelms(t, func(s *site) {
		s.createNamespace()
		upgrade := []string{"upgrade", "-i", "web", "./app", "--wait-rollout", "--fail-after", "1s"}
		s.ok(append(upgrade, "--set", "startAfter=1s")...)
		require.EqualValues(s, 1, s.liveDeployment("web").Status.AvailableReplicas)

		require.Contains(s, s.fails(append(upgrade, "--set", "tag=crash")...).release("web").Error, "CrashLoopBackOff")
		require.Equal(s, []string{"deployed", "failed"}, s.history("web"))

		require.Contains(s, s.fails(append(upgrade, "--set", "tag=nopull", "--atomic")...).release("web").Error, "rolled back to revision 1")
		require.Equal(s, []string{"superseded", "failed", "failed", "deployed"}, s.history("web"))
		require.Equal(s, "app:v1", s.liveDeployment("web").Spec.Template.Spec.Containers[0].Image)

		s.ok("upgrade", "web", "./app", "--set", "tag=nopull")
		unchanged := s.fails(upgrade...).release("web")
		require.Equal(s, event.None, unchanged.Action)
		require.Len(s, s.history("web"), 5)
	})
}

func TestObjectsInAListAreDeployedAndRemoved(t *testing.T) {
	s := newSite(t)
	s.chart("listed", `{apiVersion: v1, kind: {{ .Values.kind }}, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {value: {{ .Values.value }}}}]}`)
	s.releases("{name: plain, chart: ./listed, values: [{kind: List}]}", "{name: typed, chart: ./listed, values: [{kind: ConfigMapList}]}")
	s.ok("up", "--set", "*:value=old")
	s.ok("up", "--set", "*:value=new")
	require.Equal(s, "new new", s.heldValue("plain")+" "+s.heldValue("typed"))
	s.ok("down", "--yes")
	require.Empty(s, s.kubectl("get", "configmap", "plain", "typed", "--ignore-not-found"))
}
