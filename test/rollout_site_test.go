package test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

const lastLogLine = "| FATAL: the database refused the connection"

// rolloutCase is one release of the chart testdata/workload, and how its wait must end.
type rolloutCase struct {
	name     string
	values   string // the inside of a flow map, as are settings
	settings string
	fails    []string // parts of its error; none if it succeeds
	warns    string   // part of a warning; empty if there is none
}

// rolloutSite is a site whose releases are rolloutCases.
type rolloutSite struct{ *site }

func rolloutsOn(s *site) rolloutSite {
	require.NoError(s, os.CopyFS(filepath.Join(s.dir, "workload"), os.DirFS("testdata/workload")))
	s.createNamespace()
	return rolloutSite{s}
}

func (s rolloutSite) declare(cases []rolloutCase) {
	var entries []string
	for _, c := range cases {
		entries = append(entries, fmt.Sprintf("{name: %s, chart: ./workload, values: [{%s}], %s}", c.name, c.values, c.settings))
	}
	s.releases(entries...)
}

// rolloutRun is a run in the background, whose progress a test can wait for.
type rolloutRun struct {
	rolloutSite
	cases  []rolloutCase
	stderr bytes.Buffer
	ended  chan struct{}
	mutex  sync.Mutex
	events []event.Event
}

// begin starts a command, up by default, on all the cases at once.
func (s rolloutSite) begin(cases []rolloutCase, args ...string) *rolloutRun {
	s.Helper()
	s.declare(cases)
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		args = append([]string{"up", "--keep-going", "--concurrency", "50", "--timeout", "5m"}, args...)
	}
	r := &rolloutRun{rolloutSite: s, cases: cases, ended: make(chan struct{})}
	command := s.plugin(append(args, "-o", "jsonl")...)
	command.Stderr = &r.stderr
	stdout, err := command.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, command.Start())
	go func() {
		defer close(r.ended)
		for decoder := json.NewDecoder(bufio.NewReader(stdout)); ; {
			var e event.Event
			if decoder.Decode(&e) != nil {
				break
			}
			r.mutex.Lock()
			r.events = append(r.events, e)
			r.mutex.Unlock()
		}
		_ = command.Wait()
	}()
	return r
}

// told returns a release's progress events that contain text.
func (r *rolloutRun) told(id, text string) []event.Event {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e event.Event) bool {
		return e.Type != event.Progress || e.ID != id || !strings.Contains(e.Message, text)
	})
}

// await returns when a release's wait has said text, which shows that it has not passed.
func (r *rolloutRun) await(id, text string) {
	r.Helper()
	r.eventually(fmt.Sprintf("%s says %q", id, text), func() bool {
		select {
		case <-r.ended:
			require.NotEmpty(r, r.told(id, text), "%s never said %q: %+v", id, text, r.end().release(id))
		default:
		}
		return len(r.told(id, text)) > 0
	})
}

func (r *rolloutRun) end() outcome {
	r.Helper()
	<-r.ended
	require.NotEmpty(r, r.events, "%s", &r.stderr)
	report := r.events[len(r.events)-1].Report
	require.NotNil(r, report, "%s", &r.stderr)
	return outcome{Report: *report, result: result{stdout: report.Error}, t: r.TB}
}

// check waits for the run, and holds each release to its case.
func (r *rolloutRun) check() outcome {
	r.Helper()
	o := r.end()
	for _, c := range r.cases {
		release := o.release(c.name)
		if len(c.fails) == 0 {
			assert.Equal(r, event.OK, release.Result, "%s: %s %s", c.name, release.Error, o.Error)
		} else if !slices.ContainsFunc(c.fails, func(part string) bool { return strings.Contains(part, "timed out") }) {
			assert.NotContains(r, release.Error, "timed out", "%s must fail early", c.name)
		}
		for _, part := range c.fails {
			assert.Contains(r, release.Error, part, c.name)
		}
		if c.warns != "" {
			assert.Contains(r, strings.Join(release.Warnings, "\n"), c.warns, c.name)
		} else {
			assert.Empty(r, release.Warnings, c.name)
		}
	}
	return o
}

// timeOut installs cases that never finish, lets them get as far as they can, and then holds a short wait to them.
func (s rolloutSite) timeOut(cases []rolloutCase) {
	s.Helper()
	unwaited := slices.Clone(cases)
	for i := range unwaited {
		unwaited[i].settings, unwaited[i].fails, unwaited[i].warns = "wait: false", nil, ""
	}
	s.begin(unwaited).check()
	s.eventually("status shows every cause", func() bool {
		status := s.begin(cases, "status").end()
		return !slices.ContainsFunc(cases, func(c rolloutCase) bool {
			return slices.ContainsFunc(c.fails, func(part string) bool { return !strings.Contains(status.release(c.name).Error, part) })
		})
	})
	for i := range cases {
		cases[i].fails = append(cases[i].fails, "timed out after 4s")
	}
	s.begin(cases, "--timeout", "4s", "--fail-after", "100ms").check()
}

// patch merges JSON into an object of the namespace, once it exists. resource is as in apps/v1/deployments.
func (s rolloutSite) patch(resource, name, patch string, subresource ...string) {
	s.Helper()
	cut := strings.LastIndex(resource, "/")
	version, err := schema.ParseGroupVersion(resource[:cut])
	require.NoError(s, err)
	client := dynamic.NewForConfigOrDie(bed.config).Resource(version.WithResource(resource[cut+1:])).Namespace(s.namespace)
	s.eventually(name+" exists", func() bool {
		_, err := client.Get(s.Context(), name, metav1.GetOptions{})
		return err == nil
	})
	_, err = client.Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "another-tool"}, subresource...)
	require.NoError(s, err)
}

func (s rolloutSite) podsOf(release string) []corev1.Pod {
	s.Helper()
	list, err := bed.client.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{LabelSelector: "app=" + release})
	require.NoError(s, err)
	return list.Items
}

// firstPod waits until the release has a pod on a node.
func (s rolloutSite) firstPod(release string) string {
	s.Helper()
	var pods []corev1.Pod
	s.eventually(release+" has a pod", func() bool {
		pods = s.podsOf(release)
		return len(pods) > 0 && pods[0].Spec.NodeName != ""
	})
	return pods[0].Name
}

// blockedPods are the values of pods that stay in an init container until unblock.
const blockedPods = `pod: {initContainers: [{name: gate, image: "gate:block"}]}`

func (s rolloutSite) unblock(pod string) {
	s.Helper()
	s.patch("v1/pods", pod, `{"metadata": {"annotations": {"sim/unblock": "yes"}}}`)
}

// unblockAt lets a release's pods go on once its wait has told these counts, so that no grace runs out before them.
func (r *rolloutRun) unblockAt(id, counts string) {
	r.Helper()
	r.await(id, counts)
	for _, pod := range r.podsOf(id) {
		r.unblock(pod.Name)
	}
}

// widgets makes a custom kind, Widget, with a status subresource. It returns its API version.
func (s rolloutSite) widgets() string {
	s.Helper()
	s.write("crd.yaml", "---\n"+rolloutCRD(s.apiGroup(), "widgets", "Widget"))
	s.kubectl("create", "--filename", "crd.yaml")
	s.awaitKind("Widget")
	return s.apiGroup() + "/v1"
}

func rolloutCRD(group, plural, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.%[1]s}, `+
		`spec: {group: %[1]s, scope: Namespaced, names: {plural: %[2]s, kind: %[3]s}, versions: [{name: v1, served: true, storage: true, `+
		`subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group, plural, kind)
}

func widgetValues(version, name string, size int) string {
	return fmt.Sprintf(`kind: "", objects: [{apiVersion: %s, kind: Widget, metadata: {name: %s}, spec: {size: %d}}]`, version, name, size)
}

func (s rolloutSite) widgetIs(version, name, conditionType, status string, generation int) {
	s.Helper()
	s.patch(version+"/widgets", name, fmt.Sprintf(`{"status": {"observedGeneration": %d, "conditions": [
		{"type": %q, "status": %q, "reason": "Told", "message": "by its operator"}]}}`, generation, conditionType, status), "status")
}

func claimObject(name, class string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, `+
		`spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name, class)
}
