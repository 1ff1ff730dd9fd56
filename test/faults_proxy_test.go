package test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// meddler stands between the plugin and the API server, which is api.
type meddler func(w http.ResponseWriter, r *http.Request, api http.Handler)

// meddlingProxy starts a proxy on loopback, and returns its address.
func (s *site) meddlingProxy(meddle meddler) string {
	target, err := url.Parse(bed.config.Host)
	require.NoError(s, err)
	api := httputil.NewSingleHostReverseProxy(target)
	api.Transport, err = rest.TransportFor(bed.config)
	require.NoError(s, err)
	api.FlushInterval, api.ErrorLog = -1, log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, api) }))
	s.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// meddledBy returns the same site with its requests passing through meddle.
func (s *site) meddledBy(meddle meddler) *site {
	return s.withServers(map[string]string{"local": s.meddlingProxy(meddle)})
}

// withServers returns the same site with a kubeconfig of these contexts. local is the current one.
func (s *site) withServers(servers map[string]string) *site {
	var clusters, contexts []string
	for name, server := range servers {
		clusters = append(clusters, fmt.Sprintf("{name: %s, cluster: {server: %q}}", name, server))
		contexts = append(contexts, fmt.Sprintf("{name: %s, context: {cluster: %[1]s}}", name))
	}
	path := filepath.Join(s.TempDir(), "kubeconfig")
	text := fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: local, clusters: [%s], contexts: [%s]}", strings.Join(clusters, ","), strings.Join(contexts, ","))
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
	return s.with("KUBECONFIG=" + path)
}

// detached is a run in a process group of its own, as a shell or a CI runner starts it.
// Its output goes to a file, which can be read while it runs and after helm has died.
type detached struct {
	*site
	pid    int
	log    string
	exited chan struct{}
	code   int
}

func (s *site) detach(args ...string) *detached {
	s.Helper()
	d := &detached{site: s, log: filepath.Join(s.TempDir(), "output"), exited: make(chan struct{})}
	output, err := os.Create(d.log)
	require.NoError(s, err)
	defer output.Close()
	command := s.plugin(args...)
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(s, command.Start())
	d.pid = command.Process.Pid
	go func() {
		_ = command.Wait()
		d.code = command.ProcessState.ExitCode()
		close(d.exited)
	}()
	return d
}

func (d *detached) output() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

func (d *detached) awaitOutput(text string) {
	d.Helper()
	defer func() {
		if d.Failed() {
			d.Log(d.output())
		}
	}()
	d.eventually("the run says "+text, func() bool { return strings.Contains(d.output(), text) })
}

func (d *detached) signalGroup(signal syscall.Signal) {
	require.NoError(d, syscall.Kill(-d.pid, signal))
}

// requireExit waits for helm.
func (d *detached) requireExit(code int) {
	d.Helper()
	<-d.exited
	require.Equal(d, code, d.code, d.output())
}

// identities returns the UID of each object of some resources, such as deployments.v1.apps, as resource/name.
func (s *site) identities(resources ...string) map[string]types.UID {
	s.Helper()
	client, err := metadata.NewForConfig(bed.config)
	require.NoError(s, err)
	found := map[string]types.UID{}
	for _, name := range resources {
		resource, _ := schema.ParseResourceArg(name)
		list, err := client.Resource(*resource).Namespace(s.namespace).List(s.Context(), metav1.ListOptions{})
		require.NoError(s, err)
		for _, item := range list.Items {
			found[resource.Resource+"/"+item.Name] = item.UID
		}
	}
	return found
}

// The resources that the fault tests look at.
const (
	ofConfigMaps  = "configmaps.v1."
	ofDeployments = "deployments.v1.apps"
	ofJobs        = "jobs.v1.batch"
	ofLeases      = "leases.v1.coordination.k8s.io"
	ofPods        = "pods.v1."
	ofSecrets     = "secrets.v1."
)

func (s *site) awaitHistory(name string, statuses ...string) {
	s.Helper()
	s.eventually(fmt.Sprint(name, " is ", statuses), func() bool { return slices.Equal(s.history(name), statuses) })
}

// hookJobs adds hook Jobs to ./app. Each key of the value jobs is one, with when, tag, runFor, weight and policy.
func (s *site) hookJobs() {
	s.write("app/templates/jobs.yaml", `
		{{- range $name, $job := .Values.jobs }}
		---
		apiVersion: batch/v1
		kind: Job
		metadata:
		  name: {{ $.Release.Name }}-{{ $name }}
		  annotations:
		    helm.sh/hook: {{ quote $job.when }}
		    helm.sh/hook-weight: {{ $job.weight | default 0 | quote }}
		    helm.sh/hook-delete-policy: {{ $job.policy | default "before-hook-creation" | quote }}
		spec:
		  backoffLimit: 0
		  template:
		    metadata: {annotations: {sim/run-for: {{ $job.runFor | default "0s" }}}}
		    spec:
		      restartPolicy: Never
		      containers: [{name: job, image: "job:{{ $job.tag | default "v1" }}"}]
		{{- end }}
	`)
}

// runningPodOf waits for a Job's pod to run, and returns its name.
func (s *site) runningPodOf(job string) (name string) {
	s.Helper()
	s.eventually(job+" runs", func() bool {
		pods, err := bed.client.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{LabelSelector: "job-name=" + job, FieldSelector: "status.phase=Running"})
		require.NoError(s, err)
		for _, pod := range pods.Items {
			name = pod.Name
		}
		return name != ""
	})
	return name
}

// endJob lets a Job that would run for long succeed now.
func (s *site) endJob(job string) {
	s.Helper()
	_, err := bed.client.CoreV1().Pods(s.namespace).Patch(s.Context(), s.runningPodOf(job), types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status")
	require.NoError(s, err)
}
