package test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/diff"
	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestEachEditShowsInItsOwnSection(t *testing.T) {
	onBothHelms(t, func(s *site) {
		s.write("app/notes.txt", "one\n")
		s.write("web.yaml", "tag: v1\nconfig: {a: x, b: z}\n")
		s.releases("{name: web, chart: ./app, values: [web.yaml]}")
		require.Equal(s, event.Planned, s.ok("diff").release("web").Result)
		require.Empty(s, s.kubectl("get", "namespace", s.namespace, "--ignore-not-found"), "diff writes nothing")
		s.ok("up")

		s.write("web.yaml", "config:\n  b: z\n  a: x\ntag: v1\n")
		s.edit("app/Chart.yaml", "description: One", "description: Just one")
		require.False(s, s.ok("diff").Changed)
		require.False(s, s.ok("up").Changed)

		s.edit("web.yaml", "v1", "v2")
		s.edit("app/values.yaml", "replicas: 1", "replicas: 2")
		s.edit("app/templates/app.yaml", "port: 80", "port: 81")
		s.edit("app/notes.txt", "one", "two")
		for _, form := range [][]string{{"diff"}, {"up", "--dry-run"}, {"diff", "web", "./app", "-f", "web.yaml"}} {
			o := s.ok(append(form, "--detailed-exitcode")...)
			require.Equal(s, 2, o.code)
			found := map[diff.Section][]string{}
			for _, change := range o.release("web").Changes {
				found[change.Section] = append(found[change.Section], change.Subject+" "+change.Path)
			}
			require.Equal(s, map[diff.Section][]string{
				diff.Values: {" tag"}, diff.Defaults: {" replicas"}, diff.Templates: {"templates/app.yaml "}, diff.Files: {"notes.txt "},
				diff.Rendered: {
					"Deployment/web spec.replicas", "Deployment/web spec.template.spec.containers[app].image",
					"Deployment/web spec.template.spec.containers[app].readinessProbe.tcpSocket.port",
				},
			}, found)
		}
		require.Equal(s, []string{"deployed"}, s.history("web"))
		require.Contains(s, s.run("diff").stdout, "    ~ tag: v1 → v2\n")
		require.Contains(s, s.run("diff", "--color", "always").stdout, "\x1b[33m~ tag: v1 → v2")
	})
}
