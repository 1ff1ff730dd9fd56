package test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMinReadyHidesNoBrokenRollout(t *testing.T) {
	s := rolloutsOn(newSite(t))
	const most, ordered = "wait: {minReady: 66%, settle: 0s}", "kind: StatefulSet, spec: {replicas: 3}"
	const canary = "kind: StatefulSet, spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}"
	s.begin([]rolloutCase{{name: "canary", values: canary}, {name: "ordered", values: ordered}}).check()
	s.begin([]rolloutCase{
		{name: "canary", values: canary + ", tag: nopull", settings: most, fails: []string{"pod canary-2", "ImagePullBackOff"}},
		{name: "ordered", values: ordered + ", tag: nopull", settings: most, fails: []string{"pod ordered-2", "ImagePullBackOff"}},
		{name: "podless", values: "spec: {replicas: 3}, pod: {serviceAccountName: absent}", settings: most, fails: []string{"cannot create pods"}},
	}, "--fail-after", "1s").check()
}

func TestMinReadyCountsNewPodsBesideBrokenOldOnes(t *testing.T) {
	s := rolloutsOn(newSite(t))
	const surging = "spec: {replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 2}}}"
	s.begin([]rolloutCase{{name: "web", values: surging + ", tag: unready", settings: "wait: false"}}).check()
	run := s.begin([]rolloutCase{{name: "web", values: surging + ", " + blockedPods, settings: "wait: {minReady: 1}"}})
	run.await("web", "2 of 2 updated, 0 available")
	for _, pod := range s.podsOf("web") {
		if len(pod.Spec.InitContainers) > 0 {
			s.unblock(pod.Name)
			break
		}
	}
	run.check()
}

func TestPodsThatAnUpgradeRestartsAreWaitedFor(t *testing.T) {
	s := rolloutsOn(newSite(t))
	const onDelete = "kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}"
	const deletes = "postUpgrade: [{delete: {kind: Pod, labels: {app: deleted}}}]"
	s.begin([]rolloutCase{{name: "bare", values: "kind: Pod"}, {name: "deleted", values: onDelete, settings: deletes}}).check()
	s.begin([]rolloutCase{
		{name: "bare", values: "kind: Pod, tag: nopull", fails: []string{"ImagePullBackOff"}},
		{name: "deleted", values: onDelete + ", tag: nopull", settings: deletes, fails: []string{"postUpgrade", "ImagePullBackOff"}, warns: "OnDelete"},
	}, "--fail-after", "1s").check()
}

func TestANamedConditionKeepsAJobsOutcome(t *testing.T) {
	const named = "wait: {conditions: {Job: Complete}}"
	rolloutsOn(newSite(t)).begin([]rolloutCase{
		{name: "expired", values: "kind: Job, sim: {run-for: 2s}, spec: {ttlSecondsAfterFinished: 0}", settings: named},
		{name: "failed", values: "kind: Job, tag: fail, spec: {backoffLimit: 0}", settings: named, fails: []string{"BackoffLimitExceeded"}},
	}).check()
}

func TestALeftOutPodIsAMatchOnlyIfAsked(t *testing.T) {
	s := rolloutsOn(newSite(t))
	run := s.begin([]rolloutCase{
		{name: "strict", values: "kind: Job", settings: "wait: {resources: [{kind: Pod, labels: {app: strict}}]}"},
		{name: "lenient", values: "kind: Job", settings: "wait: {resources: [{kind: Pod, labels: {app: lenient}, anyMatch: true}]}"},
	})
	run.await("strict", "1/2 ready, Pod/app=strict: nothing matches yet")
	s.kubectl("run", "operand", "--image", "app:v1", "--labels", "app=strict")
	run.check()
}

func TestASuspendedHookIsWaitedFor(t *testing.T) {
	s := rolloutsOn(newSite(t))
	s.edit("workload/templates/main.yaml", "  backoffLimit: 0", "  suspend: true")
	run := s.begin([]rolloutCase{{name: "db", values: "hook: pre-install"}})
	run.await("db", "Job/db-hook: is suspended")
	s.patch("batch/v1/jobs", "db-hook", `{"spec": {"suspend": false}}`)
	run.check()
}

func TestAHookMayRestartWhatIsWaitedForAfterIt(t *testing.T) {
	s := rolloutsOn(newSite(t))
	s.edit("workload/templates/main.yaml", "  backoffLimit: 0", "  suspend: true")
	run := s.begin([]rolloutCase{{name: "db", values: "hook: post-install", settings: "wait: {afterHooks: true}"}})
	run.await("db", "is suspended")
	s.kubectl("rollout", "restart", "deployment/db")
	s.patch("batch/v1/jobs", "db-hook", `{"spec": {"suspend": false}}`)
	run.check()
}

func TestARollbackNeitherAwaitsNorRunsWhatIsGone(t *testing.T) {
	s := rolloutsOn(newSite(t))
	s.begin([]rolloutCase{{name: "db", values: "kind: Job"}}).check()
	s.kubectl("delete", "job", "db")
	s.begin([]rolloutCase{{
		name: "db", values: `kind: "", hook: post-upgrade, hookTag: fail`, settings: "atomic: true, wait: {resources: [{kind: Deployment, name: operand}]}",
		fails: []string{"rolled back to revision 1"},
	}}).check()
	require.NotContains(s, s.identities(ofJobs), "jobs/db")
}

func TestARollbackRestoresAPodThatRunsForGood(t *testing.T) {
	s := rolloutsOn(newSite(t))
	s.begin([]rolloutCase{{name: "web", values: "kind: Pod"}}).check()
	s.begin([]rolloutCase{{name: "web", values: `kind: "", hook: post-upgrade, hookTag: fail`, settings: "atomic: true", fails: []string{"rolled back to revision 1"}}}).check()
	require.Contains(s, s.identities(ofPods), "pods/web")
}

func TestAWorkloadThatAnActionDeletedIsNotWaitedFor(t *testing.T) {
	s := rolloutsOn(newSite(t))
	cases := []rolloutCase{{name: "web", settings: "postUpgrade: [{delete: {kind: Deployment, name: web}}, {delete: {kind: Pod, name: other}}]"}}
	s.begin(cases).check()
	s.kubectl("run", "other", "--image", "app:v1")
	s.begin(cases, "--always").check()
}

func TestAnUnchangedReleaseIsJudgedAfreshAfterAnEarlierWait(t *testing.T) {
	s := rolloutsOn(newSite(t))
	s.begin([]rolloutCase{{name: "first", values: "kind: StatefulSet, " + blockedPods, settings: "wait: false"}, {name: "second"}}).check()
	run := s.begin([]rolloutCase{
		{name: "first", values: "kind: StatefulSet, " + blockedPods},
		{name: "second", settings: "needs: [first]", fails: []string{"ImagePullBackOff"}},
	}, "--fail-after", "1s")
	run.await("first", "0 available")
	s.kubectl("set", "image", "pod/"+s.firstPod("second"), "app=app:nopull")
	s.eventually("second is down", func() bool {
		return s.kubectl("get", "deployment", "second", "-o", "jsonpath={.status.availableReplicas}") == ""
	})
	s.unblock(s.firstPod("first"))
	run.check()
}
