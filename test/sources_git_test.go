package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSourceGit(t *testing.T) {
	s := newSite(t)
	s.markedChart("git/charts/web", "1.0.0", "first", "dependencies: [{name: lib, version: 1.x, repository: file://../lib}]")
	s.markedChart("git/charts/lib", "1.0.0", "first", "")
	first := s.commitFolder("git")
	s.gitIn("git", "tag", "--annotate", "--message=v1", "v1")
	s.gitIn("git", "branch", "master") // not the default branch
	s.write("git/charts/web/values.yaml", "mark: branch")
	s.gitIn("git", "branch", "release/1.x", s.commitFolder("git"))
	s.write("git/charts/web/values.yaml", "mark: head")
	s.commitFolder("git")
	s.gitIn("git", "update-server-info")
	smart, dumb := s.sourceServer(nil, s.gitHandler()), s.sourceServer(nil, s.folderHandler("."))

	refs := map[string]string{"": "head", "?ref=release/1.x": "branch", "?ref=v1": "first", "?ref=" + first: "first", "?ref=" + first[:8]: "first"}
	var entries []string
	want := map[string]string{}
	for _, address := range []string{"file://" + s.dir + "/git", smart.URL + "/git", dumb.URL + "/git/.git"} {
		for ref, mark := range refs {
			name := fmt.Sprint("r", len(entries))
			entries = append(entries, fmt.Sprintf("{name: %s, chart: 'git+%s//charts/web%s'}", name, address, ref))
			want[name+"/web"], want[name+"/lib"] = "1.0.0 "+mark, "1.0.0 first"
		}
	}
	s.releases(entries...)
	temporary := t.TempDir()
	require.Equal(s, want, s.with("TMPDIR="+temporary, "GIT_DIR="+s.dir+"/git/.git").marks())
	left, err := os.ReadDir(temporary)
	require.NoError(s, err)
	require.Empty(s, left)
	require.Equal(s, "trunk", s.gitIn("git", "branch", "--show-current"), "run from a git hook, it leaves that repository alone")

	smart.asked()
	s.releases(fmt.Sprintf("{name: a, chart: 'git+%s/git//charts/web'}", smart.URL), fmt.Sprintf("{name: b, chart: 'git+%s/git//charts/lib'}", smart.URL))
	s.ok("up")
	require.Equal(s, "1.0.0 head", s.deployedMark("a", "web"))
	require.Equal(s, 1, smart.asked()["/git/info/refs"])
}

func TestSourceGitFaults(t *testing.T) {
	s := newSite(t)
	s.write("private.txt", "not for charts")
	s.markedChart("git/linked", "1.0.0", "git", "")
	require.NoError(s, os.Symlink(filepath.Join(s.dir, "private.txt"), filepath.Join(s.dir, "git/linked/notes.txt")))
	s.markedChart("git/reaching", "1.0.0", "git", fmt.Sprintf("dependencies: [{name: app, repository: 'file://%s/app'}]", s.dir))
	s.commitFolder("git")
	locked := s.sourceServer(nil, behindPassword(http.NotFoundHandler()))
	repository := "git+file://" + s.dir + "/git"
	faults := [][2]string{
		{repository + "//linked", "notes.txt leads out of the repository"},
		{repository + "//reaching", "app leads out of the repository"},
		{repository + "//../app", "leads out of the repository"},
		{repository + "//absent", "no such folder"},
		{repository, "has no Chart.yaml"},
		{repository + "//linked?ref=absent", "couldn't find remote ref absent"},
		{repository + "//linked?ref=0123456789", `no branch, tag or commit "0123456789"`},
		{repository + "//linked?ref=--quiet", "is not a branch, a tag or a commit"},
		{repository + "//linked?depth=1", "takes only ?ref="},
		{"git+--quiet:x", "not a git URL"},
		{"git+" + locked.URL + "/git", "terminal prompts disabled"},
	}
	var entries []string
	for i, fault := range faults {
		entries = append(entries, fmt.Sprintf("{name: r%d, chart: %q}", i, fault[0]))
	}
	s.releases(entries...)
	report := s.fails("template")
	for i, fault := range faults {
		require.Contains(s, report.release(fmt.Sprint("r", i)).Error, fault[1])
	}
}
