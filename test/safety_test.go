package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestPruneKeepsOutOfTheCurrentContextUnlessTheFileUsesIt(t *testing.T) {
	s := newSite(t)
	s.markerChart()
	s.ownedFile("production.yaml", "shop", "web")
	s.ok("up", "production.yaml")
	s.write("sequence.yaml", `
		name: shop
		defaults: {namespace: `+s.namespace+`}
		groups:
		- {name: all, defaults: {kubeContext: staging, namespace: `+s.namespace+`-s}, releases: [{name: api, chart: ./marker}]}`)
	server := s.meddlingProxy(func(w http.ResponseWriter, r *http.Request, api http.Handler) { api.ServeHTTP(w, r) })
	both := s.withServers(map[string]string{"local": server, "staging": server})
	require.Equal(s, map[string]string{"api": "install ok"}, both.ok("up", "--prune").verdicts())
	require.Equal(s, []string{"deployed"}, s.history("web"))
}

func TestAnEmptyOnlySelectsNothing(t *testing.T) {
	s := newSite(t)
	s.releases("{name: web, chart: ./app}")
	require.Contains(s, s.fails("down", "--yes", "--only=").Error, `--only "" matches no release`)
}

func TestAKeyOfSeveralLinesIsHiddenOutsideSecrets(t *testing.T) {
	s := newSite(t)
	s.chart("keyed", holding("{{ quote .Values.privateKey }}"))
	s.releases("{name: keyed, chart: ./keyed, values: [key.yaml]}")
	s.write("key.yaml", `privateKey: "oldFirstLineOfKey\noldLast\n"`)
	s.ok("up")
	s.write("key.yaml", `privateKey: "newFirstLineOfKey\nnewLast\n"`)
	o := s.ok("diff")
	require.Contains(s, o.stdout, "data.value")
	require.NotRegexp(s, "FirstLine|oldLast|newLast", o.stdout)
}

func TestALookedUpPasswordCountsInsideASaltedHash(t *testing.T) {
	s := newSite(t)
	const password = `(lookup "v1" "Secret" .Release.Namespace "outside").data.password`
	s.chart("hashed", holding(`{{ htpasswd "admin" `+password+` | quote }}`))
	s.chart("beside", holding(`{{ print (randAlpha 8) "-" `+password+` | quote }}`))
	s.releases("{name: hashed, chart: ./hashed}", "{name: beside, chart: ./beside}")
	s.kubectl("create", "namespace", s.namespace)
	s.kubectl("create", "secret", "generic", "outside", "--from-literal", "password=first-password")
	s.ok("up")
	require.False(s, s.ok("up").Changed)

	s.kubectl("label", "secret", "outside", "touched=yes")
	require.Equal(s, event.None, s.ok("diff").release("beside").Action, "its output shows that the password is the same")

	s.kubectl("patch", "secret", "outside", "-p", `{"stringData": {"password": "other-password"}}`)
	o := s.ok("up")
	require.Equal(s, []string{"unknown"}, reasonCodes(o.release("hashed")))
	require.Equal(s, []string{"render"}, reasonCodes(o.release("beside")))
	require.False(s, s.ok("up").Changed)
}

func TestRecreatedPodsOfAnOnDeleteWorkloadAreWaitedFor(t *testing.T) {
	s := newSite(t)
	s.edit("app/templates/app.yaml", "kind: Deployment", "kind: StatefulSet")
	s.edit("app/templates/app.yaml", "  selector:", "  updateStrategy: {type: OnDelete}\n  selector:")
	s.edit("app/templates/app.yaml", "annotations: {sim/", "annotations: {sim/stop-after: 2s, sim/")
	s.releases("{name: db, chart: ./app, recreatePods: true}")
	s.ok("up")
	s.ok("up", "--set", "db:tag=v2")
	require.Equal(s, "app:v2 true", s.kubectl("get", "pod", "db-0", "-o", "jsonpath={.spec.containers[0].image} {.status.containerStatuses[0].ready}"))
}

func TestAHookThatFailedUnderAtomicDoesNotBlockTheRerun(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.releases("{name: db, chart: ./app, atomic: true, values: [{jobs: {migrate: {when: 'pre-install,pre-upgrade', policy: hook-succeeded}}}]}")
	for _, action := range []event.Action{event.Install, event.Upgrade} {
		s.fails("up", "--set", "db:jobs.migrate.tag=fail")
		require.Equal(s, action, s.ok("up", "--always").release("db").Action)
	}
}

func TestARetryWaitsForAHookNamedAfterItsRevision(t *testing.T) {
	s := newSite(t)
	s.hookJobs()
	s.edit("app/templates/jobs.yaml", "{{ $name }}", "{{ $.Release.Revision }}")
	s.releases("{name: db, chart: ./app, timeout: 3s, values: [{jobs: {migrate: {when: pre-install, runFor: 1h}}}]}")
	var first string
	s.eventually("a run has begun its hook before the deadline", func() bool {
		s.fails("up")
		first = s.kubectl("get", "jobs", "-o", "jsonpath={.items[*].metadata.name}")
		return first != ""
	})
	require.Contains(s, s.fails("up").release("db").Error, "Job/"+first+" is a hook of an earlier run")
	require.Equal(s, "job.batch/"+first, strings.TrimSpace(s.kubectl("get", "jobs", "-o", "name")))
}

func TestRunningTestsKeepsWhatHelm4Stored(t *testing.T) {
	s := newSite(t).under("helm4")
	values := []string{"--set", "testTag=ok,id=9007199254740993"}
	s.helm(append([]string{"install", "web", "./app", "--create-namespace"}, values...)...)
	s.releases("{name: web, chart: ./app, test: true}")
	require.Equal(s, "passed", s.ok("up", "--set", "web:"+values[1]).release("web").Tests)
	require.False(s, s.ok("up", "--set", "web:"+values[1]).Changed)
	require.Contains(s, s.helm("get", "metadata", "web"), "server-side apply")
}
