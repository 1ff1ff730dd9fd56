package test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// patience bounds each wait for what must happen. Only a failing test uses it up.
const patience = 3 * time.Minute

// site is one user's working folder, Helm home and namespace. The namespace is not created.
type site struct {
	testing.TB
	dir, namespace string
	helmName       string // helm3 or helm4
	env            []string
}

// newSite returns a site on Helm 3, with the chart testdata/app in ./app. The test runs in parallel.
func newSite(t *testing.T) *site {
	t.Parallel()
	return newSerialSite(t)
}

// newSerialSite is for a test that disturbs the whole cluster, or for a second site in one test.
func newSerialSite(t testing.TB) *site {
	s := &site{TB: t, dir: t.TempDir(), namespace: "t-" + strings.ToLower(rand.Text()[:10]), helmName: "helm3"}
	s.env = append(cleanEnv(t.TempDir()), "HELM_PLUGINS="+bed.plugins, "HELM_NAMESPACE="+s.namespace)
	require.NoError(t, os.CopyFS(filepath.Join(s.dir, "app"), os.DirFS("testdata/app")))
	return s
}

// onBothHelms runs a test under Helm 3 and under Helm 4.
func onBothHelms(t *testing.T, test func(*site)) {
	t.Parallel()
	for _, name := range []string{"helm3", "helm4"} {
		t.Run(name, func(t *testing.T) { test(newSite(t).under(name)) })
	}
}

// under returns the same site with another Helm.
func (s *site) under(helmName string) *site {
	other := *s
	other.helmName = helmName
	return &other
}

// with returns the same site with more environment variables.
func (s *site) with(variables ...string) *site {
	other := *s
	other.env = slices.Concat(s.env, variables)
	return &other
}

// write makes a file. Tabs that indent text, as a Go literal's do, are dropped.
func (s *site) write(name, text string) {
	s.Helper()
	var content strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\n")) {
		content.WriteString(strings.TrimLeft(line, "\t"))
	}
	path := filepath.Join(s.dir, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o755))
	// Another test's child would inherit the open file for a moment, and a script that is open cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(s, os.WriteFile(path, []byte(content.String()), 0o755))
}

// edit replaces text in a file, where it must occur.
func (s *site) edit(name, old, replacement string) {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s, err)
	require.Contains(s, string(content), old)
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, name), bytes.ReplaceAll(content, []byte(old), []byte(replacement)), 0o644))
}

// chart writes a chart with one template, named after its folder.
func (s *site) chart(folder, template string) {
	s.Helper()
	s.write(folder+"/Chart.yaml", "apiVersion: v2\nname: "+filepath.Base(folder)+"\nversion: 1.0.0\nappVersion: 1.0.0\n")
	s.write(folder+"/templates/main.yaml", template)
}

// releases writes sequence.yaml with one group of releases, each a YAML flow map.
func (s *site) releases(entries ...string) {
	s.Helper()
	s.write("sequence.yaml", "groups:\n- name: all\n  releases:\n  - "+strings.Join(entries, "\n  - ")+"\n")
}

// result is how a program ended.
type result struct {
	stdout, stderr string
	code           int
}

func (r result) String() string { return r.stdout + r.stderr }

// command prepares a program, for a test that needs its process.
func (s *site) command(program string, args ...string) *exec.Cmd {
	if _, err := os.Stat(filepath.Join(bed.tools, program)); err == nil {
		program = filepath.Join(bed.tools, program)
	}
	command := exec.CommandContext(s.Context(), program, args...)
	command.Dir, command.Env, command.WaitDelay = s.dir, s.env, patience
	return command
}

// start runs a command in the background, and returns the function that waits for it.
func (s *site) start(command *exec.Cmd) func() result {
	s.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	require.NoError(s, command.Start())
	return func() result {
		_ = command.Wait()
		return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
	}
}

// must runs a program that has to succeed, and returns its output.
func (s *site) must(program string, args ...string) string {
	s.Helper()
	r := s.start(s.command(program, args...))()
	require.Zero(s, r.code, "%s %v: %s", program, args, r)
	return r.stdout
}

// helm runs plain Helm.
func (s *site) helm(args ...string) string {
	s.Helper()
	return s.must(s.helmName, args...)
}

// kubectl runs in the site's namespace.
func (s *site) kubectl(args ...string) string {
	s.Helper()
	return s.must("kubectl", append([]string{"--namespace", s.namespace}, args...)...)
}

// plugin prepares helm sequence.
func (s *site) plugin(args ...string) *exec.Cmd {
	return s.command(s.helmName, append([]string{"sequence"}, args...)...)
}

// run runs helm sequence, and holds every successful run to a silent standard error.
func (s *site) run(args ...string) result {
	s.Helper()
	r := s.start(s.plugin(args...))()
	if r.code == 0 && !slices.Contains(args, "--debug") {
		require.Empty(s, r.stderr, "standard error on success")
	}
	return r
}

// outcome is a JSON report.
type outcome struct {
	event.Report
	result
	t testing.TB
}

// parse reads a run's JSON report, which must agree with its exit code.
func (s *site) parse(r result) outcome {
	s.Helper()
	o := outcome{result: r, t: s.TB}
	require.NoError(s, json.Unmarshal([]byte(r.stdout), &o.Report), "%s", r)
	require.Equal(s, o.OK, r.code != 1, "%s", r)
	return o
}

// ok runs helm sequence with -o json, and requires success.
func (s *site) ok(args ...string) outcome {
	s.Helper()
	o := s.parse(s.run(append(args, "-o", "json")...))
	require.True(s, o.OK, "%s", o)
	return o
}

// fails runs helm sequence with -o json, and requires failure.
func (s *site) fails(args ...string) outcome {
	s.Helper()
	o := s.parse(s.run(append(args, "-o", "json")...))
	require.False(s, o.OK, "%s", o)
	return o
}

// release returns the entry with this id.
func (o outcome) release(id string) event.Release {
	o.t.Helper()
	i := slices.IndexFunc(o.Releases, func(r event.Release) bool { return r.ID == id })
	require.GreaterOrEqual(o.t, i, 0, "no release %s in %s", id, o)
	return o.Releases[i]
}

// createNamespace is for a test with failing pods. A short grace would otherwise run out
// on the default ServiceAccount, which comes a moment after the namespace.
func (s *site) createNamespace() {
	s.Helper()
	_, err := bed.client.CoreV1().Namespaces().Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, metav1.CreateOptions{})
	require.NoError(s, err)
	s.Cleanup(func() { // crashing pods would keep the cluster busy
		assert.NoError(s, bed.client.CoreV1().Namespaces().Delete(context.Background(), s.namespace, metav1.DeleteOptions{}))
	})
	s.eventually("pods can be made", func() bool {
		_, err := bed.client.CoreV1().ServiceAccounts(s.namespace).Get(s.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
}

// history returns the status of each stored revision of a release, oldest first.
func (s *site) history(name string) []string {
	s.Helper()
	list, err := bed.client.CoreV1().Secrets(s.namespace).List(s.Context(), metav1.ListOptions{LabelSelector: "owner=helm,name=" + name})
	require.NoError(s, err)
	slices.SortStableFunc(list.Items, func(a, b corev1.Secret) int { return len(a.Name) - len(b.Name) })
	var statuses []string
	for _, secret := range list.Items {
		statuses = append(statuses, secret.Labels["status"])
	}
	return statuses
}

// eventually waits for something that the cluster does by itself.
func (s *site) eventually(what string, happened func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(50 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
