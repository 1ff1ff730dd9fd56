package test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/olareg/olareg"
	olaconfig "github.com/olareg/olareg/config"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"
)

const (
	sourceUser     = "ci"
	sourcePassword = "tr0ub4dor-and-3"
)

// sourceServer is a server on loopback that notes what it was asked.
type sourceServer struct {
	*httptest.Server
	mutex      sync.Mutex
	requests   map[string]int
	authorized int // requests that came with any credentials
	// down drops every request. Closing the server would free its port for another test's.
	down atomic.Bool
}

// sourceServer serves plain HTTP, or else TLS with the certificate that it writes to ca.pem.
func (s *site) sourceServer(secure *tls.Config, handler http.Handler) *sourceServer {
	server := &sourceServer{requests: map[string]int{}}
	server.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if server.down.Load() {
			panic(http.ErrAbortHandler)
		}
		server.mutex.Lock()
		if server.requests[r.URL.Path]++; r.Header.Get("Authorization") != "" {
			server.authorized++
		}
		server.mutex.Unlock()
		handler.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Cleanup(server.Close)
	if server.TLS = secure; secure == nil {
		server.Start()
		return server
	}
	server.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(s, err)
	s.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return server
}

func (server *sourceServer) host() string { return server.Listener.Addr().String() }

// asked returns how often each path was requested since the last call.
func (server *sourceServer) asked() map[string]int {
	server.mutex.Lock()
	defer server.mutex.Unlock()
	requests := server.requests
	server.requests = map[string]int{}
	return requests
}

func (server *sourceServer) sawCredentials() bool {
	server.mutex.Lock()
	defer server.mutex.Unlock()
	return server.authorized > 0
}

func behindPassword(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != sourceUser || password != sourcePassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *site) folderHandler(folder string) http.Handler {
	return http.FileServer(http.Dir(filepath.Join(s.dir, folder)))
}

func (s *site) registryHandler() http.Handler {
	registry := olareg.New(olaconfig.Config{Storage: olaconfig.ConfigStorage{StoreType: olaconfig.StoreMem}})
	s.Cleanup(func() { _ = registry.Close() })
	return registry
}

func (s *site) gitHandler() http.Handler {
	program, err := exec.LookPath("git")
	require.NoError(s, err)
	return &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"}}
}

// markedChart writes a chart whose one ConfigMap tells which chart it came from. more is added to Chart.yaml.
func (s *site) markedChart(folder, version, mark, more string) {
	s.Helper()
	s.write(folder+"/Chart.yaml", fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s\n", filepath.Base(folder), version, more))
	s.write(folder+"/values.yaml", "mark: "+mark+"\n")
	s.write(folder+"/templates/mark.yaml", `
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }}}
		data: {from: "{{ .Release.Name }}/{{ .Chart.Name }}={{ .Chart.Version }} {{ .Values.mark }}"}
	`)
}

var renderedMark = regexp.MustCompile(`from: "(.*)=(.*)"`)

// marks runs template, and returns "version mark" for each release/chart.
func (s *site) marks(args ...string) map[string]string {
	s.Helper()
	r := s.run(append([]string{"template"}, args...)...)
	require.Zero(s, r.code, "%s", r)
	marks := map[string]string{}
	for _, match := range renderedMark.FindAllStringSubmatch(r.stdout, -1) {
		marks[match[1]] = match[2]
	}
	return marks
}

// deployedMark is a mark as the cluster has it.
func (s *site) deployedMark(release, chart string) string {
	s.Helper()
	_, mark, _ := strings.Cut(s.kubectl("get", "configmap", release+"-"+chart, "-o", "jsonpath={.data.from}"), "=")
	return mark
}

// publishChart packages a marked chart into a folder that is a chart repository, and returns the archive's path.
func (s *site) publishChart(folder, name, version, mark string) string {
	s.Helper()
	s.markedChart("published/"+name, version, mark, "")
	return s.publishFolder(folder, "published/"+name)
}

func (s *site) publishFolder(folder, chart string) string {
	s.Helper()
	loaded, err := loader.Load(filepath.Join(s.dir, chart))
	require.NoError(s, err)
	archive, err := chartutil.Save(loaded, filepath.Join(s.dir, folder))
	require.NoError(s, err)
	s.indexFolder(folder, "")
	return archive
}

func (s *site) indexFolder(folder, baseURL string) {
	s.Helper()
	index, err := repo.IndexDirectory(filepath.Join(s.dir, folder), baseURL)
	require.NoError(s, err)
	require.NoError(s, index.WriteFile(filepath.Join(s.dir, folder, "index.yaml"), 0o644))
}

// commitFolder commits a folder, which it makes a repository if need be, and returns the commit.
func (s *site) commitFolder(folder string) string {
	s.Helper()
	s.gitIn(folder, "init", "--quiet", "--initial-branch=trunk")
	s.gitIn(folder, "add", "--all")
	s.gitIn(folder, "commit", "--quiet", "--message=change")
	return s.gitIn(folder, "rev-parse", "HEAD")
}

func (s *site) gitIn(folder string, args ...string) string {
	s.Helper()
	return strings.TrimSpace(s.must("git", append([]string{"-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...))
}

// releasesFrom writes sequence.yaml with repositories, given as the inside of a flow map.
func (s *site) releasesFrom(repositories string, entries ...string) {
	s.Helper()
	s.releases(entries...)
	s.edit("sequence.yaml", "groups:", "repositories: {"+repositories+"}\ngroups:")
}

func (s *site) withEmptyCache() *site { return s.with("HELM_CACHE_HOME=" + s.TempDir()) }

// filesUnder returns the content of every file in a folder, by path.
func (s *site) filesUnder(folder string) map[string]string {
	s.Helper()
	files, root := map[string]string{}, os.DirFS(filepath.Join(s.dir, folder))
	require.NoError(s, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, path)
		files[path] = string(content)
		return err
	}))
	return files
}
