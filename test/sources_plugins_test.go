package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// withOwnPlugins returns the site with a plugin folder of its own, ./plugins.
func (s *site) withOwnPlugins() *site {
	require.NoError(s, os.MkdirAll(filepath.Join(s.dir, "plugins"), 0o755))
	require.NoError(s, os.Symlink(bed.root, filepath.Join(s.dir, "plugins/sequence")))
	return s.with("HELM_PLUGINS=" + filepath.Join(s.dir, "plugins"))
}

func TestSourceDownloaderPlugins(t *testing.T) {
	t.Parallel()
	const legacy = "name: shelf\nversion: 1.0.0\ndownloaders: [{command: get.sh fetch, protocols: [shelf]}]\n"
	const current = `
		apiVersion: v1
		name: shelf
		version: 1.0.0
		type: getter/v1
		runtime: subprocess
		config: {protocols: [shelf]}
		runtimeConfig:
		  protocolCommands:
		    - protocols: [shelf]
		      platformCommand: [{os: plan9, command: absent}, {command: get.sh, args: [fetch]}]
	`
	for name, setup := range map[string][2]string{"helm3": {"helm3", legacy}, "helm4 legacy": {"helm4", legacy}, "helm4": {"helm4", current}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).under(setup[0]).withOwnPlugins()
			s.write("plugins/shelf/plugin.yaml", setup[1])
			s.write("plugins/shelf/get.sh", `
				#!/bin/sh
				echo "$HELM_PLUGIN_USERNAME $5" >> "$HELM_PLUGIN_DIR/calls"
				echo "chatter" >&2
				exec cat "$HELM_PLUGIN_DIR/../../${5#shelf://}"
			`)
			s.publishChart("repo", "web", "1.0.0", "plugin")
			s.write("vault/values.yaml", "mark: decrypted")
			s.releasesFrom("acme: {url: 'shelf://repo', username: ci}",
				"{name: a, chart: acme/web}", "{name: b, chart: acme/web, values: ['shelf://vault/values.yaml']}",
				"{name: c, chart: 'shelf://repo/web-1.0.0.tgz', values: ['shelf://vault/values.yaml']}")
			require.Equal(s, map[string]string{"a/web": "1.0.0 plugin", "b/web": "1.0.0 decrypted", "c/web": "1.0.0 decrypted"}, s.marks())
			calls := strings.Split(strings.TrimSuffix(s.filesUnder("plugins/shelf")["calls"], "\n"), "\n")
			require.ElementsMatch(s, []string{"ci shelf://repo/index.yaml", "ci shelf://repo/web-1.0.0.tgz", " shelf://vault/values.yaml"}, calls)
			require.Contains(s, s.helm("show", "values", "shelf://repo/web-1.0.0.tgz"), "mark: plugin", "Helm itself takes this plugin")

			s.ok("fetch", "--charts", "bundle")
			for name, content := range s.filesUnder("bundle") {
				require.NotContains(s, content, "decrypted", name)
			}
			s.edit("sequence.yaml", "vault/values", "vault/absent")
			require.Contains(s, s.fails("template").Error, "the plugin shelf failed: exit status 1\nchatter")
		})
	}
}

func TestSourcePostRendererProgram(t *testing.T) {
	onBothHelms(t, func(s *site) {
		s.markedChart("web", "1.0.0", "plain", "")
		s.write("tools/rewrite.sh", "#!/bin/sh\nexec sed \"s/plain/$1/\"\n")
		s.releases("{name: a, chart: ./web, postRenderer: {command: tools/rewrite.sh, args: [rewritten]}}")
		s.ok("up")
		require.Equal(s, "1.0.0 rewritten", s.deployedMark("a", "web"))
		require.False(s, s.ok("up").Changed)
		s.write("tools/rewrite.sh", "#!/bin/sh\nexec sed s/plain/edited/\n")
		s.ok("up")
		require.Equal(s, "1.0.0 edited", s.deployedMark("a", "web"))

		s.write("tools/rewrite.sh", "#!/bin/sh\n")
		require.Contains(s, s.fails("up").release("a").Error, "printed nothing")
		require.Equal(s, []string{"superseded", "deployed"}, s.history("a"))
	})
}

func TestSourcePostRendererPlugin(t *testing.T) {
	s := newSite(t).under("helm4").withOwnPlugins()
	s.write("plugins/rewrite/plugin.yaml", `
		apiVersion: v1
		name: rewrite
		version: 1.0.0
		type: postrenderer/v1
		runtime: subprocess
		runtimeConfig:
		  platformCommand: [{command: "${HELM_PLUGIN_DIR}/run.sh"}]
	`)
	s.write("plugins/rewrite/run.sh", "#!/bin/sh\nexec sed \"s/plain/$1/\"\n")
	s.markedChart("web", "1.0.0", "plain", "")
	s.write("web/templates/hook.yaml", `
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: a-hook, annotations: {helm.sh/hook: pre-install}}
		data: {from: "a/hook=plain"}
	`)
	s.releases("{name: a, chart: ./web, postRenderer: {command: rewrite, args: [rewritten]}}")
	s.ok("up")
	require.Equal(s, "1.0.0 rewritten", s.deployedMark("a", "web"))
	require.Contains(s, s.helm("get", "hooks", "a"), "a/hook=rewritten")
	require.Contains(s, s.helm("template", "a", "./web", "--post-renderer", "rewrite", "--post-renderer-args", "rewritten"), "a/hook=rewritten", "as Helm itself does")
	require.False(s, s.ok("up").Changed)
}
