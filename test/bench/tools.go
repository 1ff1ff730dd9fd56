package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type release struct {
	group                  int
	namespace, name, chart string
	edits                  int
}

type site struct {
	releases []release
	wait     bool
	// chained is true where the order matters even to a tool that is otherwise run unordered.
	chained bool
}

func (s *site) add(group int, namespace, name, chart string) {
	s.releases = append(s.releases, release{group: group, namespace: namespace, name: name, chart: chart})
}

// before names the releases of the previous group, each through format.
func (s site) before(r release, format string) string {
	var names []string
	for _, other := range s.releases {
		if other.group == r.group-1 {
			names = append(names, fmt.Sprintf(format, other.namespace, other.name))
		}
	}
	return strings.Join(names, ", ")
}

func write(path, text string) string {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (r release) valuesFile(work string) string {
	text := "{}"
	if r.edits > 0 {
		text = fmt.Sprintf("commonLabels: {edit: e%d}", r.edits)
	}
	return write(filepath.Join(work, "values", r.name+".yaml"), text)
}

// tool writes its own description of a site, and returns the commands that deploy it.
type tool struct {
	name   string
	deploy func(work string, s site) []command
}

var sequence = tool{"sequence", func(work string, s site) []command {
	text := fmt.Sprintf("defaults: {wait: %t, timeout: 1m}\ngroups:\n", s.wait)
	for i, r := range s.releases {
		if i == 0 || r.group != s.releases[i-1].group {
			text += fmt.Sprintf("- name: g%d\n  releases:\n", r.group)
		}
		text += fmt.Sprintf("  - {name: %s, namespace: %s, chart: %q, values: [%q]}\n", r.name, r.namespace, r.chart, r.valuesFile(work))
	}
	return []command{{"helm", "sequence", "up", write(filepath.Join(work, "sequence.yaml"), text)}}
}}

var helmLoop = tool{"helm", func(work string, s site) (commands []command) {
	for _, r := range s.releases {
		commands = append(commands, command{
			"helm", "upgrade", "--install", r.name, r.chart, "--namespace", r.namespace, "--create-namespace",
			"--values", r.valuesFile(work), fmt.Sprintf("--wait=%t", s.wait),
		})
	}
	return commands
}}

// Without --dry-run=server, lookups find nothing, and charts that keep a password refuse to render.
var helmfile = tool{"helmfile", func(work string, s site) []command {
	text := fmt.Sprintf("helmDefaults: {wait: %t, diffArgs: [--dry-run=server]}\nreleases:\n", s.wait)
	for _, r := range s.releases {
		text += fmt.Sprintf("- {name: %s, namespace: %s, chart: %q, values: [%q], needs: [%s]}\n", r.name, r.namespace, r.chart, r.valuesFile(work), s.before(r, "%s/%s"))
	}
	return []command{{"helmfile", "apply", "--skip-deps", "--file", write(filepath.Join(work, "helmfile.yaml"), text)}}
}}

var helmwave = tool{"helmwave", func(work string, s site) []command {
	text, wait := "releases:\n", map[bool]string{true: "watcher", false: "hookOnly"}[s.wait]
	for _, r := range s.releases {
		after := ""
		if s.chained {
			after = s.before(r, "%[2]s@%[1]s")
		}
		text += fmt.Sprintf("- {name: %s, namespace: %s, create_namespace: true, wait: %s, timeout: 5m, chart: {name: %q, skip_dependency_update: true}, values: [%q], depends_on: [%s]}\n",
			r.name, r.namespace, wait, r.chart, r.valuesFile(work), after)
	}
	write(filepath.Join(work, "helmwave.yml"), text)
	return []command{{"helmwave", "up", "--build"}}
}}

func (b *bench) installed() []tool {
	return slices.DeleteFunc([]tool{sequence, helmLoop, helmfile, helmwave}, func(t tool) bool {
		_, err := exec.LookPath(t.name)
		missing := t.name != sequence.name && err != nil || t.name == helmfile.name && !b.hasDiff
		return missing || !slices.Contains(strings.Split(*tools, ","), t.name)
	})
}
