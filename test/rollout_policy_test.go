package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestRolloutWaitMap(t *testing.T) {
	s := rolloutsOn(newSite(t))
	version := s.widgets()
	run := s.begin([]rolloutCase{
		{name: "after-hooks", values: blockedPods + ", hook: post-install", settings: "wait: {afterHooks: true}"},
		{name: "count", values: blockedPods + ", spec: {replicas: 3}", settings: "wait: {minReady: 1}"},
		{name: "share", values: blockedPods + ", kind: DaemonSet", settings: "wait: {minReady: 50%}"},
		{name: "settle", values: "probe: false", settings: "wait: {settle: 5s}"},
		{name: "skip", values: "tag: nopull", settings: `wait: {skip: ["deployment/sk*"]}`},
		{name: "condition", values: widgetValues(version, "synced", 1), settings: "wait: {conditions: {Widget: Synced}}"},
		{name: "operated", values: `kind: ""`, settings: "wait: {resources: [{kind: Deployment, labels: {app: operand}}]}"},
		{name: "optional", values: `kind: ""`, settings: "wait: {resources: [{kind: Job, name: none, optional: true}, {kind: Unheard, optional: true}]}"},
		{name: "hook-made", values: "hook: post-install", settings: "wait: {resources: [{kind: Job, labels: {hook: hook-made}}]}"},
	})
	run.await("after-hooks", "0 available")
	assert.Equal(s, "1", s.kubectl("get", "job", "after-hooks-hook", "-o", "jsonpath={.status.succeeded}"))
	s.unblock(s.firstPod("after-hooks"))

	run.await("count", "3 of 3 updated, 0 available")
	s.unblock(s.firstPod("count"))

	run.await("share", "3 of 3 updated, 0 available")
	s.unblock(s.podsOf("share")[0].Name)
	run.await("share", "1 available")
	s.unblock(s.podsOf("share")[1].Name)

	s.widgetIs(version, "synced", "Ready", "True", 1)
	run.await("condition", "has no condition Synced")
	s.widgetIs(version, "synced", "Synced", "True", 1)

	run.await("operated", "nothing matches yet")
	s.kubectl("create", "deployment", "operand", "--image", "app:unready")
	run.await("operated", "Deployment/operand: 1 of 1 updated, 0 available")
	s.kubectl("set", "image", "deployment/operand", "app=app:v1")
	assert.GreaterOrEqual(s, run.check().release("settle").Seconds, 5.0)
}

func TestRolloutDrainsOldPods(t *testing.T) {
	s := rolloutsOn(newSite(t))
	const lingers = "sim: {stop-after: 1h}"
	s.begin([]rolloutCase{{name: "drain", values: lingers}, {name: "zero", values: lingers}}).check()
	old := map[string]string{"drain": s.firstPod("drain"), "zero": s.firstPod("zero")}
	run := s.begin([]rolloutCase{{name: "drain", values: "tag: v2", settings: "wait: {drain: true}"}, {name: "zero", values: lingers + ", spec: {replicas: 0}"}})
	for id, pod := range old {
		run.await(id, "1 old pod still terminating")
		require.NoError(s, bed.client.CoreV1().Pods(s.namespace).Delete(s.Context(), pod, *metav1.NewDeleteOptions(0)))
	}
	run.check()
}

func TestRolloutCatchesACrashJustAfterReady(t *testing.T) {
	s := rolloutsOn(newSite(t))
	run := s.begin([]rolloutCase{{
		name: "web", values: "kind: StatefulSet, probe: false, spec: {updateStrategy: {type: OnDelete}}",
		settings: "wait: {settle: 1h, failAfter: 1s}", fails: []string{"CrashLoopBackOff"},
	}})
	run.await("web", "0 of 1 new pods have run steadily")
	s.kubectl("set", "image", "pod/web-0", "app=app:crash")
	s.patch("v1/pods", "web-0", `{"status": {"containerStatuses": [{"name": "app", "ready": false, "restartCount": 0}]}}`, "status")
	run.check()
}

func TestRolloutOfUnchangedReleasesAndStatus(t *testing.T) {
	s := rolloutsOn(newSite(t))
	cases := []rolloutCase{{name: "good"}, {name: "bad", values: "tag: crash"}}
	s.begin(cases, "--wait=false").check()
	s.eventually("its pod is counted", func() bool { return s.liveDeployment("bad").Status.UpdatedReplicas == 1 })
	cases[1].fails = []string{"Deployment/bad: 1 of 1 updated, 0 available", "CrashLoopBackOff, exit code 1", lastLogLine}
	assert.Equal(s, event.None, s.begin(cases, "--fail-after", "1s").check().release("bad").Action)
	assert.Equal(s, []string{"deployed"}, s.history("bad"))

	status := s.begin(append(cases, rolloutCase{name: "absent", fails: []string{"not installed"}}), "status").check()
	assert.Equal(s, "deployed", status.release("bad").Status)
	assert.Equal(s, 1, status.release("bad").Revision)
	text := s.run("status")
	assert.Equal(s, 1, text.code)
	assert.Contains(s, text.String(), lastLogLine)
	assert.Zero(s, s.run("status", "--only", "good").code)
}

func TestRolloutAtomicReportsBothOutcomes(t *testing.T) {
	s := rolloutsOn(newSite(t))
	s.begin([]rolloutCase{{name: "web"}, {name: "broken", values: "tag: crash, spec: {strategy: {type: Recreate}}", settings: "wait: false"}}).check()
	s.begin([]rolloutCase{
		{name: "web", values: "tag: crash", fails: []string{"CrashLoopBackOff", lastLogLine, "rolled back to revision 1, which is rolled out"}},
		{name: "first", values: "tag: crash", fails: []string{lastLogLine, "uninstalled again"}},
		{name: "broken", values: "tag: nopull, spec: {strategy: {type: Recreate}}", fails: []string{
			"ImagePullBackOff", "the rollback to revision 1 failed too: Deployment/broken", lastLogLine,
		}},
	}, "--atomic", "--fail-after", "1s").check()
	assert.Equal(s, "app:v1 1", s.kubectl("get", "deployment", "web", "-o", "jsonpath={.spec.template.spec.containers[0].image} {.status.availableReplicas}"))
	assert.Equal(s, "deployed", s.history("web")[2])
	assert.Equal(s, "failed", s.history("broken")[2])
	assert.Empty(s, s.history("first"))
	assert.Empty(s, s.podsOf("first"))
}

func TestRolloutLogsKeepSecrets(t *testing.T) {
	s := rolloutsOn(newSite(t))
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "refused the connection"}}`
	o := s.begin([]rolloutCase{{name: "web", values: "tag: crash, objects: [" + secret + "]", fails: []string{"| FATAL: the database "}}}, "--fail-after", "1s").check()
	assert.NotContains(s, o.release("web").Error+o.Error+s.helm("history", "web"), "refused the connection")
}

func TestRolloutOfADeletionNamesFinalizers(t *testing.T) {
	s := rolloutsOn(newSite(t))
	held := func(name string) string {
		return `kind: "", objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, finalizers: [example.com/keep]}}]`
	}
	cases := []rolloutCase{{name: "held", values: held("held")}, {name: "freed", values: held("freed")}}
	s.begin(cases).check()
	cases[0].settings, cases[0].fails = "timeout: 4s", []string{"timed out", "ConfigMap/held is held by the finalizers example.com/keep"}
	run := s.begin(cases, "down", "--yes", "--keep-going")
	run.await("freed", "example.com/keep")
	s.patch("v1/configmaps", "freed", `{"metadata": {"finalizers": null}}`)
	s.kubectl("create", "configmap", "freed") // a namesake holds nothing up
	run.check()
	assert.Empty(s, s.history("freed"))
	assert.NotEmpty(s, s.history("held"))
	assert.Contains(s, s.kubectl("get", "configmap", "held", "-o", "yaml"), "example.com/keep")
}
