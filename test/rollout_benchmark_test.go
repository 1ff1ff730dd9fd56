package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BenchmarkRolloutHandOver measures a chain of releases: from the moment that a watch of our own
// sees one's Deployment complete, until the plugin reports that it is installing the next.
func BenchmarkRolloutHandOver(b *testing.B) {
	const links = 21
	var gaps []time.Duration
	for b.Loop() {
		s := rolloutsOn(newSerialSite(b))
		cases := make([]rolloutCase, links)
		for i := range cases {
			if cases[i] = (rolloutCase{name: fmt.Sprint("r", i), values: "sim: {start-after: 200ms}"}); i > 0 {
				cases[i].settings = "needs: [" + cases[i-1].name + "]"
			}
		}
		deployments, err := bed.client.AppsV1().Deployments(s.namespace).Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(b, err)
		run := s.begin(cases)
		completed := map[string]time.Time{}
		go func() {
			<-run.ended
			deployments.Stop()
		}()
		for change := range deployments.ResultChan() {
			if d, ok := change.Object.(*appsv1.Deployment); ok && d.Status.AvailableReplicas == 1 && completed[d.Name].IsZero() {
				completed[d.Name] = time.Now()
			}
		}
		require.True(b, run.check().OK)
		for i, c := range cases[1:] {
			require.Contains(b, completed, cases[i].name)
			gaps = append(gaps, run.told(c.name, "")[0].Time.Sub(completed[cases[i].name]))
		}
	}
	slices.Sort(gaps)
	b.ReportMetric(gaps[len(gaps)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(gaps[len(gaps)-1].Seconds()*1000, "worst-ms")
}

// BenchmarkRolloutWatches counts the watches of 100 releases of four kinds, all waiting at once in one
// namespace, and slow enough that their pods and events are watched too.
func BenchmarkRolloutWatches(b *testing.B) {
	var most, total int
	for b.Loop() {
		s := rolloutsOn(newSerialSite(b))
		cases := make([]rolloutCase, 100)
		for i := range cases {
			kind := []string{"Deployment", "StatefulSet", "DaemonSet", "Job"}[i%4]
			cases[i] = rolloutCase{name: fmt.Sprint("r", i), values: "sim: {start-after: 4s}, kind: " + kind}
		}
		require.True(b, s.begin(cases, "--concurrency", "100").check().OK)
		time.Sleep(time.Second) // a watch is logged once the server has seen it close
		atOnce, opened := auditedWatches(b, s.namespace)
		require.NotZero(b, opened)
		most, total = max(most, atOnce), max(total, opened)
	}
	b.ReportMetric(float64(most), "watches-at-once")
	b.ReportMetric(float64(total), "watches-opened")
}

func auditedWatches(b *testing.B, namespace string) (atOnce, opened int) {
	type request struct {
		Verb                                     string
		ObjectRef                                struct{ Namespace string }
		RequestReceivedTimestamp, StageTimestamp time.Time
	}
	audit, err := os.ReadFile(filepath.Join(bed.cluster, "audit.log"))
	require.NoError(b, err)
	var watches []request
	for line := range bytes.Lines(audit) {
		var r request
		if json.Unmarshal(line, &r) == nil && r.Verb == "watch" && r.ObjectRef.Namespace == namespace {
			watches = append(watches, r)
		}
	}
	for _, w := range watches {
		open := 0
		for _, other := range watches {
			if !other.RequestReceivedTimestamp.After(w.RequestReceivedTimestamp) && other.StageTimestamp.After(w.RequestReceivedTimestamp) {
				open++
			}
		}
		atOnce = max(atOnce, open)
	}
	return atOnce, len(watches)
}
