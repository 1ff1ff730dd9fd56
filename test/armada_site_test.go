package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// armadaChart is a Chart of ./app in the site's namespace. Of duplicate keys the last wins, so data can replace those.
func (s *site) armadaChart(version, name, data string) string {
	if version == "v1" {
		data = "chart_name: unused, " + data
	}
	return fmt.Sprintf("---\n{schema: armada/Chart/%s, metadata: {name: %s}, data: {release: %[2]s, namespace: %s, source: {type: local, location: ., subpath: app}, %s}}\n",
		version, name, s.namespace, data)
}

// armadaListing is one group of the charts, and a Manifest with the prefix osh.
func armadaListing(charts string) string {
	return "---\n{schema: armada/ChartGroup/v1, metadata: {name: all}, data: {chart_group: [" + charts + "]}}\n" +
		"---\n{schema: armada/Manifest/v1, metadata: {name: site}, data: {release_prefix: osh, chart_groups: [all]}}\n"
}

func TestArmadaExample(t *testing.T) {
	onBothHelms(t, func(s *site) {
		saved := filepath.Join(s.dir, "converted.yaml")
		args := []string{"examples/armada/site.yaml", "-f", "examples/armada/production.yaml", "--target-manifest", "store", "--timeout", "300", "--wait"}
		for _, chart := range []string{"db", "schema", "web"} {
			args = append(args, "--set", "chart:"+chart+":namespace="+s.namespace)
		}
		atRoot := *s
		atRoot.dir = bed.root
		first := atRoot.ok(append([]string{"up"}, args...)...)
		require.Empty(s, first.Warnings)
		require.Len(s, first.Releases, 3)
		require.Equal(s, "4", s.kubectl("get", "deployment/store-web", "-o", "jsonpath={.spec.replicas}"))
		require.Equal(s, "Succeeded", s.kubectl("get", "pod/store-schema-test", "-o", "jsonpath={.status.phase}"))
		require.False(s, atRoot.ok(append([]string{"up"}, args...)...).Changed)

		s.write("converted.yaml", atRoot.run(append([]string{"convert"}, args...)...).stdout)
		converted := s.ok("diff", saved)
		require.Len(s, converted.Releases, 3)
		require.False(s, converted.Changed, "%s", converted)
	})
}

func TestArmadaReleasesAreAdoptedAndFollowTheirLibrary(t *testing.T) {
	s := newSite(t)
	s.write("toolkit/Chart.yaml", "{apiVersion: v2, name: toolkit, version: 1.0.0, type: library}")
	s.write("toolkit/templates/_greeting.tpl", `{{ define "toolkit.greeting" }}hello{{ end }}`)
	s.chart("service", `
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: {{ .Release.Name }}}
		data: {greeting: {{ include "toolkit.greeting" . }}, values: {{ printf "%v" .Values.conf | quote }}}`)
	s.write("service/Chart.yaml", "{apiVersion: v2, name: service, version: 1.0.0, dependencies: [{name: toolkit, version: '>= 0.1.0', repository: 'file://../toolkit'}]}")
	// Armada links the dependencies into charts/, and gives Helm the values as PyYAML writes them.
	s.must("sh", "-c", "cp -r service injected && mkdir injected/charts && ln -s ../../toolkit injected/charts/toolkit")
	s.write("dumped.yaml", "conf: {8080: web, big: 1000000, debug: true, mode: 420, none: null, period: 90, text: '0644'}")
	s.helm("install", "osh-service", "./injected", "--create-namespace", "--values", "dumped.yaml")
	s.helm("install", "osh-plain", "./app")
	s.chart("service/charts/stale", "{apiVersion: v1, kind: ConfigMap, metadata: {name: stale}}")
	s.write("sites/site.yaml", s.armadaChart("v1", "toolkit", "source: {type: local, location: ., subpath: toolkit}")+
		s.armadaChart("v2", "service", `source: {type: local, location: service}, dependencies: [toolkit],
			 values: {conf: {8080: web, big: 1000000, debug: yes, mode: 0644, none: ~, period: 1:30, text: "0644"}}`)+
		s.armadaChart("v1", "plain", "values: {}")+armadaListing("service, plain"))

	adopted := s.ok("up", "sites/site.yaml")
	require.False(s, adopted.Changed, "%s", adopted)
	require.Len(s, adopted.Releases, 2)

	for _, edit := range [][2]string{{"hello", "howdy"}, {"howdy", "hey"}} { // without a record, then with one
		s.edit("toolkit/templates/_greeting.tpl", edit[0], edit[1])
		edited := s.ok("up", "sites/site.yaml")
		require.Equal(s, event.Upgrade, edited.release("osh-service").Action)
		require.Equal(s, edit[1], s.kubectl("get", "configmap/osh-service", "-o", "jsonpath={.data.greeting}"))
	}
	require.False(s, s.ok("up", "sites/site.yaml").Changed)
	require.Equal(s, []string{"deployed"}, s.history("osh-plain"))
	require.NoDirExists(s, filepath.Join(s.dir, "service/charts/toolkit"))
	require.DirExists(s, filepath.Join(s.dir, "service/charts/stale"))
}

func TestArmadaSources(t *testing.T) {
	s := newSite(t)
	s.must("sh", "-c", `git init -q -b master && git add app && git -c user.name=t -c user.email=t@test commit -qm app &&
		git update-ref refs/changes/12/3412/5 HEAD && tar czf app.tgz app && tar czf flat.tgz -C app .`)
	s.edit("app/values.yaml", "tag: v1", "tag: uncommitted")
	server := httptest.NewServer(http.FileServer(http.Dir(s.dir)))
	defer server.Close()
	s.write("site.yaml", s.armadaChart("v2", "local", "")+
		s.armadaChart("v2", "git", "source: {type: git, location: ., subpath: app}")+
		s.armadaChart("v2", "review", "source: {type: git, location: 'file://"+s.dir+"', subpath: app, reference: refs/changes/12/3412/5}")+
		s.armadaChart("v2", "tar", "source: {type: tar, location: '"+server.URL+"/app.tgz?signed=1', subpath: app}")+
		s.armadaChart("v2", "flat", "source: {type: tar, location: '"+server.URL+"/flat.tgz'}")+armadaListing("local, git, review, tar, flat"))
	rendered := s.run("template", "site.yaml")
	require.Equal(s, 4, strings.Count(rendered.stdout, "image: app:v1"), "%s", rendered)
	require.Equal(s, 1, strings.Count(rendered.stdout, "image: app:uncommitted"))
}

func TestArmadaCleanup(t *testing.T) {
	s := newSite(t)
	s.chart("bare", "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }}")
	const bare = "source: {type: local, location: bare}, "
	const protected = bare + "protected: {continue_processing: false}"
	elsewhere := newSerialSite(t)
	charts := s.armadaChart("v2", "stays", bare) + elsewhere.armadaChart("v2", "moved", bare)
	s.write("site.yaml", charts+s.armadaChart("v2", "db", protected)+armadaListing("stays, db, moved"))
	s.ok("up", "site.yaml")
	s.helm("install", "osh-old", "./bare")
	s.helm("install", "oshinfra-db", "./bare")
	s.helm("install", "osh-never-seen", "./bare")

	// db's document is gone, so only its release says that it is protected. For never-seen it is the other way round.
	s.write("site.yaml", charts+s.armadaChart("v2", "never-seen", protected)+armadaListing("stays"))
	require.False(s, s.ok("up", "site.yaml").Changed)
	s.ok("up", "site.yaml", "--enable-chart-cleanup")
	require.Equal(s, []string{"osh-db", "osh-never-seen", "osh-stays", "oshinfra-db"}, strings.Fields(s.helm("list", "--short")))
	require.Empty(s, elsewhere.history("osh-moved"))
}

func TestArmadaFailedReleases(t *testing.T) {
	s := newSite(t)
	s.chart("job", `
		apiVersion: batch/v1
		kind: Job
		metadata: {name: {{ .Release.Name }}, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
		spec:
		  backoffLimit: 0
		  template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:{{ .Values.tag }}"}]}}`)
	const failing = "source: {type: local, location: job}, wait: {resources: []}, values: {tag: fail}, "
	s.write("site.yaml", s.armadaChart("v2", "kept", failing)+s.armadaChart("v2", "purged", failing)+
		s.armadaChart("v2", "db", failing+"protected: {continue_processing: true}")+armadaListing("kept, purged, db"))
	s.fails("up", "site.yaml", "--keep-going")

	s.edit("site.yaml", "tag: fail", "tag: v1")
	s.ok("up", "site.yaml", "--only", "osh-kept")
	require.Len(s, s.history("osh-kept"), 2)
	require.Equal(s, event.Protected, s.ok("up", "site.yaml", "--reinstall-failed").release("osh-db").Result)
	require.Equal(s, []string{"deployed"}, s.history("osh-purged"))
	require.Equal(s, []string{"failed"}, s.history("osh-db"))
}

func TestArmadaDocumentsInEveryCommand(t *testing.T) {
	s := newSite(t)
	s.write("site.yaml", s.armadaChart("v1", "web", "delete: {timeout: 5}")+armadaListing("web"))
	const warning = `site.yaml:2: Chart "web": delete.timeout has no effect`
	for _, command := range []string{"validate", "fetch", "template", "diff", "up", "status", "test", "down --yes"} {
		done := s.ok(append(strings.Fields(command), "site.yaml")...)
		require.Contains(s, strings.Join(done.Warnings, "\n"), warning, command)
	}
	require.Contains(s, s.run("graph", "site.yaml").stdout, "osh-web")
	require.Contains(s, s.run("convert", "-f", "site.yaml").stdout, "# Warning: "+warning)

	s.releases("{name: web, chart: ./app}")
	require.Contains(s, s.fails("validate", "--target-manifest", "site").Error, "only for Armada documents")
	require.Contains(s, s.run("convert", "sequence.yaml").stderr, "sequence.yaml: there is no Armada document")
}
