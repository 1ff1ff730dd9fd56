package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

type checkout struct{ dir, commit string }

// A ref can be neither an option nor a refspec.
var gitRef = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+@-]*$`)

// fromGit reads git+URL//path?ref=REF.
func (f *Fetcher) fromGit(ctx context.Context, source string, pin Pin) (*fetched, error) {
	location, query, _ := strings.Cut(strings.TrimPrefix(source, "git+"), "?")
	address, inner := splitArchiveURL(location)
	ref, hasRef := strings.CutPrefix(query, "ref=")
	switch ref = cmp.Or(ref, "HEAD"); {
	case query != "" && !hasRef:
		return nil, errors.New("a git source takes only ?ref=")
	case !gitRef.MatchString(ref) || !gitRef.MatchString(cmp.Or(pin.Commit, ref)):
		return nil, fmt.Errorf("%q is not a branch, a tag or a commit", cmp.Or(pin.Commit, ref))
	case strings.HasPrefix(address, "-") || strings.Contains(address, "://-") || strings.Contains(address, "::"):
		return nil, errors.New("this is not a git URL")
	case inner != "" && !filepath.IsLocal(inner):
		return nil, fmt.Errorf("the path %q leads out of the repository", inner)
	}
	tree, err := f.checkouts.get(address+"\x00"+cmp.Or(pin.Commit, ref), func() (checkout, error) { return checkOut(ctx, address, ref, pin.Commit) })
	if err != nil {
		return nil, err
	}
	chart, err := f.withLocalDependencies(filepath.Join(tree.dir, inner), tree.dir, nil)
	if err != nil {
		return nil, err
	}
	pin.Commit, pin.Digest = tree.commit, "sha256:"+chart.Digest
	return &fetched{pin: pin, chart: chart}, nil
}

func checkOut(ctx context.Context, address, ref, commit string) (tree checkout, err error) {
	temporary, err := os.MkdirTemp("", "helm-sequence-")
	if err != nil {
		return tree, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(temporary)
		}
	}()
	if tree.dir, err = filepath.EvalSymlinks(temporary); err != nil {
		return tree, err
	}
	if _, err := git(ctx, tree.dir, "init", "--quiet"); err != nil {
		return tree, err
	}
	wanted := cmp.Or(commit, ref)
	target := "FETCH_HEAD"
	if _, shallowErr := git(ctx, tree.dir, "fetch", "--quiet", "--depth=1", "--", address, wanted); shallowErr != nil {
		// A short hash, or a server that gives neither shallow history nor a bare commit, needs all branches.
		if _, err := git(ctx, tree.dir, "fetch", "--quiet", "--update-head-ok", "--", address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
			return tree, shallowErr
		}
		target = wanted
	}
	if tree.commit, err = git(ctx, tree.dir, "rev-parse", "--verify", "--quiet", target+"^{commit}"); err != nil {
		return tree, fmt.Errorf("the repository has no branch, tag or commit %q", wanted)
	}
	_, err = git(ctx, tree.dir, "-c", "core.autocrlf=false", "checkout", "--quiet", "--force", "--detach", tree.commit)
	return tree, err
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*downloadTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", args...)
	// Inside a git hook, these would point at the user's own repository.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	command.Env = append(command.Env, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
	var complaints bytes.Buffer
	command.Dir, command.Stderr, command.WaitDelay = dir, &complaints, time.Second
	output, err := command.Output()
	if err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(complaints.String()), "\n")
		return "", fmt.Errorf("git: %s", cmp.Or(first, err.Error()))
	}
	return strings.TrimSpace(string(output)), nil
}
