package test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// siteToKill has db deployed, and a file that upgrades it and installs api. Both have hooks.
func siteToKill(t *testing.T) *site {
	s := newSerialSite(t)
	s.hookJobs()
	s.write("app/templates/more.yaml", `
		{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-only-{{ .Values.tag }}"}}
		---
		apiVersion: v1
		kind: ServiceAccount
		metadata:
		  name: {{ .Release.Name }}-hooks
		  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1", helm.sh/hook-delete-policy: hook-succeeded}
	`)
	s.releases("{name: db, chart: ./app}")
	s.ok("up", "--no-hooks", "--wait=false")
	s.write("sequence.yaml", `
		name: killed
		defaults:
		  values:
		  - tag: v2
		    jobs:
		      migrate: {when: "pre-install,pre-upgrade", policy: "hook-succeeded,hook-failed"}
		      seed: {when: post-install, policy: hook-failed}
		groups:
		- {name: data, releases: [{name: db, chart: ./app}]}
		- {name: apps, releases: [{name: api, chart: ./app}]}
	`)
	return s
}

// isStep is true of every write but a Lease's renewal, which depends on the clock.
func isStep(r *http.Request) bool {
	return r.Method != http.MethodGet && (r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/leases/"))
}

func TestRerunConvergesAfterSIGKILLAtTwentyPoints(t *testing.T) {
	t.Parallel()
	var steps atomic.Int32
	siteToKill(t).meddledBy(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if isStep(r) {
			steps.Add(1)
		}
		api.ServeHTTP(w, r)
	}).ok("up")
	require.GreaterOrEqual(t, int(steps.Load()), 20)

	// Each rerun may wait out a dead run's Lease, so all go side by side.
	var points sync.WaitGroup
	for _, step := range rand.New(rand.NewPCG(5, 3)).Perm(int(steps.Load()))[:20] {
		points.Go(func() {
			t.Run(fmt.Sprintf("after write %d of %d", step+1, steps.Load()), func(t *testing.T) { killAndRerun(siteToKill(t), int32(step+1)) })
		})
	}
	points.Wait()
}

func killAndRerun(s *site, step int32) {
	before := s.identities(ofDeployments, ofSecrets)
	var steps atomic.Int32
	reached, killed := make(chan string, 1), make(chan struct{})
	run := s.meddledBy(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if !isStep(r) {
			api.ServeHTTP(w, r)
		} else if n := steps.Add(1); n < step {
			api.ServeHTTP(w, r)
		} else if n == step {
			api.ServeHTTP(httptest.NewRecorder(), r)
			reached <- r.Method + " " + r.URL.Path
			<-killed
		} else {
			<-killed
		}
	}).detach("up", "-o", "jsonl")
	select {
	case write := <-reached:
		s.Log("killed after", write)
	case <-run.exited:
		s.Fatal("the run ended first: ", run.output())
	}
	// The group is helm and the plugin.
	run.signalGroup(syscall.SIGKILL)
	<-run.exited
	close(killed)
	left := s.identities(ofDeployments, ofSecrets, ofConfigMaps)
	delete(left, "configmaps/db-only-v1")

	s.ok("up")
	require.NotContains(s, run.output(), `"summary"`, "the plugin outlived the kill")
	after := s.identities(ofDeployments, ofSecrets, ofConfigMaps)
	require.Subset(s, after, before, "an object or a revision was lost or made again")
	require.Subset(s, after, left, "an object or a revision was lost or made again")
	require.NotContains(s, after, "configmaps/db-only-v1")
	for _, name := range []string{"db", "api"} {
		history := s.history(name)
		require.Equal(s, len(history)-1, slices.Index(history, "deployed"), "%s: %v", name, history)
		require.NotContains(s, fmt.Sprint(history), "pending")
		require.Contains(s, after, "configmaps/"+name+"-only-v2")
		deployment, err := bed.client.AppsV1().Deployments(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
		require.NoError(s, err)
		require.Equal(s, "app:v2", deployment.Spec.Template.Spec.Containers[0].Image)
	}
	seed, err := bed.client.BatchV1().Jobs(s.namespace).Get(s.Context(), "api-seed", metav1.GetOptions{})
	require.NoError(s, err, "the post-install hook never ran")
	require.EqualValues(s, 1, seed.Status.Succeeded)
	require.NotContains(s, s.identities(ofJobs), "jobs/db-seed", "an install hook ran on an upgrade")
	require.False(s, s.ok("up").Changed)
}
