package test

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// summary waits for the last event of -o jsonl.
func (d *detached) summary() outcome {
	d.Helper()
	d.awaitOutput(`"type":"summary"`)
	d.eventually("the summary is whole", func() bool { return strings.HasSuffix(d.output(), "\n") })
	for line := range strings.Lines(d.output()) {
		var e event.Event
		if json.Unmarshal([]byte(line), &e) == nil && e.Type == event.Summary {
			return outcome{Report: *e.Report, result: result{stdout: d.output()}, t: d.TB}
		}
	}
	d.Fatal("no summary in ", d.output())
	return outcome{}
}

func TestSignalsLeaveNothingPending(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]func(*detached){
		"Ctrl-C":          func(d *detached) { d.signalGroup(syscall.SIGINT) },
		"SIGTERM to helm": func(d *detached) { require.NoError(d, syscall.Kill(d.pid, syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothHelms(t, func(s *site) {
				s.hookJobs()
				s.releases("{name: old, chart: ./app, wait: false}")
				s.ok("up")
				s.write("sequence.yaml", `
					defaults: {atomic: true, timeout: 1h}
					groups:
					- name: first
					  releases:
					  - {name: old, chart: ./app, values: [{startAfter: 1h}]}
					  - {name: new, chart: ./app, values: [{startAfter: 1h}]}
					  - {name: hooked, chart: ./app, values: [{jobs: {migrate: {when: pre-install, runFor: 1h, policy: hook-failed}}}]}
					- {name: second, releases: [{name: later, chart: ./app}]}
				`)
				run := s.detach("up", "-o", "jsonl")
				run.awaitOutput(`"id":"old","phase":"waiting"`)
				run.awaitOutput(`"id":"new","phase":"waiting"`)
				s.runningPodOf("hooked-migrate")
				objects := s.identities(ofDeployments, ofJobs)

				sent := time.Now()
				send(run)
				report := run.summary()
				s.Log("settled after", time.Since(sent))
				require.Equal(s, "interrupted", report.Error)
				require.Equal(s, event.Blocked, report.release("later").Result)
				for name, history := range map[string][]string{"old": {"deployed", "failed"}, "new": {"failed"}, "hooked": {"failed"}} {
					require.Equal(s, event.Failed, report.release(name).Result)
					require.Equal(s, history, s.history(name), "%s is pending, or atomic acted", name)
				}
				require.Empty(s, s.history("later"))
				require.Equal(s, objects, s.identities(ofDeployments, ofJobs))
				require.Empty(s, s.identities(ofLeases))
				<-run.exited
				require.NotZero(s, run.code)
			})
		})
	}
}

func TestRerunWaitsForAHookThatStillRuns(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.write("app/templates/account.yaml", `
		apiVersion: v1
		kind: Secret
		metadata:
		  name: credentials
		  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: "-1"}
	`)
	s.releases("{name: db, chart: ./app, wait: false}")
	s.ok("up")
	s.releases("{name: db, chart: ./app, values: [{jobs: {first: {when: pre-upgrade, runFor: 1h}}}]}")
	interrupted := s.detach("up")
	s.runningPodOf("db-first")
	interrupted.signalGroup(syscall.SIGINT)
	interrupted.awaitOutput("Error: interrupted")
	running := s.identities(ofJobs, ofSecrets)

	// Under another name too, as when a hook is named after the revision, two migrations must not overlap.
	s.releases("{name: db, chart: ./app, values: [{jobs: {second: {when: pre-upgrade}}}]}")
	require.Contains(s, s.fails("up", "--timeout", "3s").release("db").Error, "timed out after 3s")
	rerun := s.detach("up", "-o", "jsonl")
	rerun.awaitOutput("from an earlier run")
	require.Equal(s, running, s.identities(ofJobs, ofSecrets), "the rerun began while the hook ran")
	s.endJob("db-first")
	rerun.requireExit(0)
	require.Contains(s, s.identities(ofJobs), "jobs/db-second")
	require.Equal(s, []string{"superseded", "failed", "deployed"}, s.history("db"))
}

func TestInterruptedDownIsFinishedByTheNext(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.releases("{name: db, chart: ./app, wait: false, values: [{jobs: {backup: {when: pre-delete, runFor: 1h, policy: hook-succeeded}}}]}")
	s.ok("up")
	interrupted := s.detach("down", "--yes")
	pod := s.runningPodOf("db-backup")
	interrupted.signalGroup(syscall.SIGINT)
	interrupted.awaitOutput("Error: interrupted")
	require.Equal(s, []string{"deployed"}, s.history("db"))

	first := s.identities(ofJobs)["jobs/db-backup"]
	again := s.detach("down", "--yes", "-o", "jsonl")
	again.awaitOutput("from an earlier run")
	s.endJob("db-backup")
	s.eventually("the hook runs again", func() bool {
		uid := s.identities(ofJobs)["jobs/db-backup"]
		return uid != "" && uid != first && s.runningPodOf("db-backup") != pod
	})
	s.endJob("db-backup")
	again.requireExit(0)
	require.Empty(s, s.identities(ofSecrets, ofDeployments))
}

func TestRerunReplacesAHookThatCannotStart(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.releases("{name: db, chart: ./app, wait: false, values: [{jobs: {init: {when: pre-install, policy: hook-succeeded}}}]}")
	interrupted := s.detach("up", "--set", "db:jobs.init.tag=nopull")
	s.eventually("the hook has a pod", func() bool { return len(s.identities(ofPods)) > 0 })
	interrupted.signalGroup(syscall.SIGINT)
	interrupted.awaitOutput("Error: interrupted")
	s.ok("up", "--timeout", "3m")
	require.Empty(s, s.identities(ofJobs))
}
