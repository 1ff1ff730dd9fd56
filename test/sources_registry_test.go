package test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSourceRegistry(t *testing.T) {
	onBothHelms(t, func(s *site) {
		server := s.sourceServer(&tls.Config{}, behindPassword(s.registryHandler()))
		base := "oci://" + server.host() + "/charts"
		s.helm("registry", "login", server.host(), "--username", sourceUser, "--password", sourcePassword, "--ca-file", "ca.pem")
		pushed := s.start(s.command(s.helmName, "push", s.publishChart("repo", "web", "1.0.0", "oci"), base, "--ca-file", "ca.pem"))()
		digest := regexp.MustCompile(`sha256:\w+`).FindString(pushed.String())
		require.NotEmpty(s, digest, "%s", pushed)
		s.helm("push", s.publishChart("repo", "web", "1.1.0+build.7", "oci"), base, "--ca-file", "ca.pem")
		s.markedChart("parent", "1.0.0", "local", fmt.Sprintf("dependencies: [{name: web, version: ~1.0.0, repository: %q}]", base))
		s.releasesFrom(fmt.Sprintf("acme: {url: %q, caFile: ca.pem}", base),
			"{name: newest, chart: acme/web}", fmt.Sprintf("{name: range, chart: '%s/web', version: <1.1}", base), "{name: parent, chart: ./parent}",
			fmt.Sprintf("{name: tag, chart: '%s/web:1.1.0+build.7'}", base), fmt.Sprintf("{name: digest, chart: '%s/web@%s'}", base, digest))
		want := map[string]string{
			"newest/web": "1.1.0+build.7 oci", "range/web": "1.0.0 oci", "tag/web": "1.1.0+build.7 oci", "digest/web": "1.0.0 oci",
			"parent/parent": "1.0.0 local", "parent/web": "1.0.0 oci",
		}
		require.Equal(s, want, s.marks(), "with Helm's login")

		s.helm("registry", "logout", server.host())
		require.Contains(s, s.fails("template").Error, "credential")
		s.edit("sequence.yaml", "caFile:", "username: ci, passwordEnv: ACME_PASSWORD, caFile:")
		s = s.with("ACME_PASSWORD=" + sourcePassword)
		s.ok("fetch")
		require.Equal(s, want, s.withEmptyCache().marks(), "with the file's credentials, through the lock")
	})
}

func TestSourceRegistryKeepsCredentialsFromBlobStorage(t *testing.T) {
	s := newSite(t).with("ACME_PASSWORD=" + sourcePassword)
	registry := s.registryHandler()
	storage := s.sourceServer(nil, registry)
	s.helm("push", s.publishChart("repo", "web", "1.0.0", "oci"), "oci://"+storage.host()+"/charts", "--plain-http")
	front := s.sourceServer(nil, behindPassword(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
			return
		}
		registry.ServeHTTP(w, r)
	})))
	s.releasesFrom(fmt.Sprintf("acme: {url: 'oci://%s/charts', plainHTTP: true, username: ci, passwordEnv: ACME_PASSWORD}", front.host()),
		"{name: a, chart: acme/web}", "{name: b, chart: acme/web, version: 1.0.0}")
	storage.asked()
	require.Len(s, s.marks(), 2)
	blobs := storage.asked()
	require.Len(s, blobs, 2, "the chart and its config")
	for path, times := range blobs {
		require.Equal(s, 1, times, path)
	}
	require.False(s, storage.sawCredentials())
}

func TestSourceRegistryThatHangsCanBeInterrupted(t *testing.T) {
	s := newSite(t)
	reached, reach := context.WithCancel(t.Context())
	defer reach()
	server := s.sourceServer(nil, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		reach()
		<-r.Context().Done()
	}))
	s.releasesFrom(fmt.Sprintf("acme: {url: 'oci://%s/charts', plainHTTP: true}", server.host()), "{name: a, chart: acme/web, version: 1.0.0}")
	command := s.plugin("template", "-o", "json")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	wait := s.start(command)
	s.eventually("the registry is asked", func() bool { return reached.Err() != nil })
	require.NoError(s, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
	require.Contains(s, wait().stdout, "interrupted")
}
