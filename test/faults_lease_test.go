package test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestFiveRunsAtOnceMakeOneRevision(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.write("sequence.yaml", `
		name: five
		groups:
		- {name: data, releases: [{name: db, chart: ./app, values: [{jobs: {migrate: {when: "pre-install,pre-upgrade"}}}]}]}
		- {name: apps, releases: [{name: api, chart: ./app}, {name: web, chart: ./app, test: true, values: [{testTag: v1}]}]}
	`)
	for i, history := range [][]string{{"deployed"}, {"superseded", "deployed"}} {
		var runs []func() result
		for range 5 {
			runs = append(runs, s.start(s.plugin("up", "-o", "json", "--set", fmt.Sprint("*:tag=v", i))))
		}
		acted := map[string]int{}
		for _, wait := range runs {
			report := s.parse(wait())
			require.True(s, report.OK, "%s", report)
			require.Empty(s, report.stderr)
			for _, release := range report.Releases {
				require.Equal(s, i+1, release.Revision, "%s", report)
				if release.Action != event.None {
					acted[release.ID]++
				}
			}
		}
		require.Equal(s, map[string]int{"db": 1, "api": 1, "web": 1}, acted)
		for name := range acted {
			require.Equal(s, history, s.history(name))
		}
		require.Empty(s, s.identities(ofLeases))
	}
}

func TestRunThatLosesItsLeaseStopsWriting(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.releases("{name: db, chart: ./app, atomic: true, values: [{jobs: {migrate: {when: pre-install, runFor: 1h, policy: hook-failed}}}]}")
	run := s.detach("up", "-o", "jsonl")
	s.runningPodOf("db-migrate")
	s.kubectl("patch", "lease", "helm-sequence.db", "--type=merge", "-p", `{"spec":{"holderIdentity":"rival"}}`)
	run.requireExit(1)
	require.Equal(s, 1, strings.Count(run.summary().release("db").Error, "lost the release's Lease"), run.output())
	require.Equal(s, []string{"pending-install"}, s.history("db"), "it wrote without the Lease")
	require.Contains(s, s.identities(ofJobs), "jobs/db-migrate")
	require.Equal(s, "rival", s.kubectl("get", "lease", "helm-sequence.db", "-o", "jsonpath={.spec.holderIdentity}"))

	s.endJob("db-migrate")
	s.kubectl("delete", "lease", "helm-sequence.db")
	report := s.ok("up", "--set", "db:jobs.migrate.runFor=0s")
	require.Contains(s, report.release("db").Warnings, "revision 1 was left pending-install, and is now marked failed")
	require.Equal(s, []string{"superseded", "deployed"}, s.history("db"))
}

func TestLeaseOfARunWithASlowClockIsRespected(t *testing.T) {
	s := newSite(t)
	s.releases("{name: db, chart: ./app, wait: false}")
	s.must("kubectl", "create", "namespace", s.namespace)
	s.write("lease.yaml", `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: helm-sequence.db},
		spec: {holderIdentity: slow, leaseDurationSeconds: 30, renewTime: "2001-01-01T00:00:00.000000Z"}}`)
	s.kubectl("create", "-f", "lease.yaml")
	began := time.Now()
	run := s.detach("up", "-o", "jsonl")
	run.requireExit(0)
	require.Contains(s, run.output(), "behind the run slow")
	require.Greater(s, time.Since(began), 5*time.Second, "it was taken before its holder was due to renew it")
}

func TestPendingRevisionOfUnknownOrigin(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.releases("{name: db, chart: ./app, wait: false}")
	s.ok("up")
	objects := s.identities(ofDeployments)
	slowUpgrade := func(job string) (func() result, int) {
		command := s.command("helm3", "upgrade", "db", "./app", "--set", "jobs."+job+".when=post-upgrade,jobs."+job+".runFor=1h")
		wait := s.start(command)
		s.runningPodOf("db-" + job)
		return wait, command.Process.Pid
	}

	alive, _ := slowUpgrade("alive")
	run := s.detach("up", "-o", "jsonl")
	run.awaitOutput("revision 2 is pending-upgrade, by a run that may still be alive")
	s.endJob("db-alive")
	require.Zero(s, alive().code)
	run.requireExit(0)
	require.Equal(s, []string{"superseded", "superseded", "deployed"}, s.history("db"))

	dead, pid := slowUpgrade("dead")
	require.NoError(s, syscall.Kill(pid, syscall.SIGKILL))
	dead()
	s.endJob("db-dead")
	require.Regexp(s, `revision 4 is pending-upgrade since \d.*--recover-pending`, s.fails("up", "--timeout", "1s").release("db").Error)
	require.Equal(s, "pending-upgrade", s.history("db")[3])
	s.ok("up", "--recover-pending")
	require.Equal(s, []string{"superseded", "superseded", "superseded", "failed", "deployed"}, s.history("db"))
	require.Equal(s, objects, s.identities(ofDeployments))
}

func TestWithoutTheRightToLeases(t *testing.T) {
	s := newSite(t)
	s.releases("{name: db, chart: ./app}")
	s.must("kubectl", "create", "namespace", s.namespace)
	s.kubectl("create", "role", "deployer", "--verb=*", "--resource=secrets,configmaps,pods,events,deployments.apps,replicasets.apps")
	s.kubectl("create", "rolebinding", "deployer", "--role=deployer", "--user=deployer")
	s.eventually("the role applies", func() bool {
		return s.start(s.command("kubectl", "auth", "can-i", "list", "secrets", "--as=deployer", "-n", s.namespace))().code == 0
	})
	limited := s.with("HELM_KUBEASUSER=deployer")
	require.Contains(s, fmt.Sprint(limited.ok("up").release("db").Warnings), "no right to use Leases")

	// With no Lease, nothing shows that a run has died.
	run := limited.detach("up", "--set", "db:startAfter=1h")
	s.awaitHistory("db", "deployed", "pending-upgrade")
	run.signalGroup(syscall.SIGKILL)
	<-run.exited
	require.Contains(s, s.fails("up", "--timeout", "1s").release("db").Error, "--recover-pending")
	limited.ok("up", "--recover-pending")
	require.Equal(s, []string{"superseded", "failed", "deployed"}, s.history("db"))
}

// A run that finds db deployed by another must render web again, which looks db up.
func TestPlanIsRedoneAfterAnotherRunsWrite(t *testing.T) {
	s := newSite(t)
	s.chart("reader", `{apiVersion: v1, kind: ConfigMap, metadata: {name: reader}, data: {found: "{{ not (empty (lookup "v1" "ConfigMap" .Release.Namespace "db")) }}"}}`)
	s.releases("{name: db, chart: ./app, wait: false}", "{name: web, chart: ./reader, needs: [db]}")
	var first atomic.Bool
	planned, resume := make(chan struct{}), make(chan struct{})
	run := s.meddledBy(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPost && first.CompareAndSwap(false, true) {
			close(planned)
			select {
			case <-resume:
			case <-s.Context().Done():
			}
		}
		api.ServeHTTP(w, r)
	}).detach("up")
	<-planned
	s.ok("up", "--only", "db")
	close(resume)
	run.requireExit(0)
	require.Equal(s, []string{"deployed"}, s.history("db"))
	require.Equal(s, "true", s.kubectl("get", "configmap", "reader", "-o", "jsonpath={.data.found}"))
}
