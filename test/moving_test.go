package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/diff"
)

// sharedSecretChart adds hook Jobs to ./app, and the Secret that the value secret names.
func (s *site) sharedSecretChart() {
	s.hookJobs()
	s.write("app/templates/secret.yaml", `{{ with .Values.secret }}{apiVersion: v1, kind: Secret, metadata: {name: {{ . }}}}{{ end }}`)
}

func TestAnObjectThatMovesBetweenReleasesIsNotDeleted(t *testing.T) {
	s := newSite(t)
	s.sharedSecretChart()
	file := func(entries string) {
		s.write("sequence.yaml", "name: shop\ndefaults: {wait: false}\ngroups: [{name: all, releases: ["+entries+"]}]")
	}
	file("{name: old, chart: ./app}, {name: new, chart: ./app, needs: [old], takeOwnership: true}")
	s.ok("up", "--set", "old:secret=data")
	uid := s.identities(ofSecrets)["secrets/data"]

	for _, command := range []string{"diff", "up"} {
		moved := s.ok(command, "--set", "new:secret=data").release("old")
		assert.Equal(s, diff.Kept, changeAt(s, moved, diff.Rendered, "Secret/data", "").Effect, command)
		assert.Equal(s, []string{"Secret/data is also an object of new, and stays"}, moved.Warnings, command)
	}

	file("{name: old, chart: ./app, takeOwnership: true}, {name: new, chart: ./app}")
	s.ok("up", "--set", "*:secret=data")
	file("{name: new, chart: ./app}")
	s.ok("up", "--prune", "--set", "*:secret=data")
	require.Empty(s, s.history("old"))
	require.Equal(s, uid, s.identities(ofSecrets)["secrets/data"])
}

func TestAnObjectStaysForAReleaseThatCannotBeRenderedYet(t *testing.T) {
	s := newSite(t)
	s.sharedSecretChart()
	s.write("app/templates/check.yaml", `{{ if .Values.needy }}# {{ (lookup "v1" "ConfigMap" .Release.Namespace "old").data.ready | required "not yet" }}{{ end }}`)
	s.releases("{name: old, chart: ./app, wait: false}", "{name: new, chart: ./app, wait: false, needs: [old], takeOwnership: true}")
	s.ok("up", "--set", "old:secret=data")
	uid := s.identities(ofSecrets)["secrets/data"]
	moved := s.ok("up", "--set", "old:config.ready=now", "--set", "new:secret=data,needy=true")
	require.Equal(s, []string{"Secret/data may be an object of new, and stays"}, moved.release("old").Warnings)
	require.Equal(s, uid, s.identities(ofSecrets)["secrets/data"])
}

func TestARollbackLeavesWhatAnotherReleaseHasTaken(t *testing.T) {
	s := newSite(t)
	s.sharedSecretChart()
	s.releases("{name: new, chart: ./app, wait: false, takeOwnership: true}", "{name: old, chart: ./app, wait: false, needs: [new], atomic: true}")
	s.ok("up", "--set", "old:secret=data")
	s.fails("up", "--set", "new:secret=data", "--set", "old:jobs.gate.tag=fail,jobs.gate.when=pre-upgrade")
	require.Equal(s, "new", s.kubectl("get", "secret", "data", "-o", `jsonpath={.metadata.annotations.meta\.helm\.sh/release-name}`))
}

func TestUndoingAFailureSparesWhatWasThereBefore(t *testing.T) {
	s := newSite(t)
	s.sharedSecretChart()
	s.createNamespace()
	when := map[string]string{"untouched": "pre-install", "installed": "post-install", "rolled": "post-upgrade", "reverted": "post-upgrade"}
	failing := []string{"up", "--keep-going"}
	var entries []string
	for name, hook := range when {
		entries = append(entries, fmt.Sprintf("{name: %s, chart: ./app, wait: false, takeOwnership: true, atomic: %t}", name, name != "reverted"))
		failing = append(failing, "--set", fmt.Sprintf("%s:secret=%[1]s,jobs.gate.tag=fail,jobs.gate.when=%s", name, hook))
	}
	s.releases(entries...)
	s.ok("up", "--only", "rolled,reverted")
	s.fails("up", "--only", "reverted", "--set", failingHook("pre-upgrade"))
	for name := range when {
		s.kubectl("create", "secret", "generic", name)
	}
	time.Sleep(time.Second) // the server's times are in whole seconds
	s.fails(failing...)
	require.NotContains(s, s.identities(ofDeployments), "deployments/installed")
	require.Equal(s, []string{"Secret/reverted was there before the revision that failed, and stays"}, s.ok("up").release("reverted").Warnings)
	for name := range when {
		assert.Contains(s, s.identities(ofSecrets), "secrets/"+name)
	}
}
