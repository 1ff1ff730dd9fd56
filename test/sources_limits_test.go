package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// yamlPastLimits maps each limit's message to a map of keys that is past it.
func yamlPastLimits() map[string]string {
	doubling := "x-0: &a0 [a, a]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return map[string]string{
		"larger than the limit of 8 MiB":                   "x-a: " + strings.Repeat("a", 8<<20) + "\n",
		"more keys and list items than the limit":          "x-a: [" + strings.Repeat("a,", 200_000) + "]\n",
		"nested deeper than the limit of 100 levels":       "x-a: " + strings.Repeat("[", 101) + strings.Repeat("]", 101) + "\n",
		"aliases expand past the limit of 500000 nodes or": doubling,
		"nodes or 16 MiB":                                  "x-a: &a " + strings.Repeat("a", 1<<20) + "\nx-b: [" + strings.Repeat("*a,", 17) + "]\n",
	}
}

func TestLimitsOnYAML(t *testing.T) {
	s := newSite(t)
	var entries []string
	messages := map[string]string{}
	for message, text := range yamlPastLimits() {
		name := fmt.Sprint("r", len(entries))
		s.write(name+"-sequence.yaml", "groups: []\n"+text)
		require.Contains(s, s.fails("validate", name+"-sequence.yaml").Error, message)

		s.write(name+".yaml", text)
		s.chart(name, "")
		s.write(name+"/values.yaml", text)
		entries = append(entries, fmt.Sprintf("{name: %s, chart: ./app, values: [%[1]s.yaml]}", name), fmt.Sprintf("{name: %s-defaults, chart: ./%[1]s}", name))
		messages[name], messages[name+"-defaults"] = message, message
		if !strings.Contains(message, "nested") { // Chart.yaml is not kept as a tree
			s.markedChart(name+"-metadata", "1.0.0", "local", text)
			entries, messages[name+"-metadata"] = append(entries, fmt.Sprintf("{name: %s-metadata, chart: ./%[1]s-metadata}", name)), message
		}
	}
	s.releases(entries...)
	report := s.fails("validate")
	for id, message := range messages {
		require.Contains(s, report.release(id).Error, message, id)
	}
}

func TestLimitOnReleases(t *testing.T) {
	s := newSite(t)
	var entries []string
	for i := range 5001 {
		entries = append(entries, fmt.Sprintf("{name: r%d, chart: ./app}", i))
	}
	s.releases(entries...)
	require.Contains(s, s.fails("validate").Error, "5001 releases are more than the limit of 5000")
	s.releases(entries[:5000]...)
	s.ok("validate", "--only", "r4999")
	s.write("sequence.yaml", strings.Repeat("---\ngroups: []\n", 101))
	require.Contains(s, s.fails("validate").Error, "101 documents are more than the limit of 100")
}

func TestLimitsOnChartsAndDownloads(t *testing.T) {
	s := newSite(t).withOwnPlugins()
	sparse := func(name string, size int64) {
		s.write(name, "")
		require.NoError(s, os.Truncate(filepath.Join(s.dir, name), size))
	}
	s.chart("large", "")
	sparse("large/zeros", 64<<20)
	sparse("served/large.tgz", 64<<20+1)
	s.markedChart("halves", "1.0.0", "local", "dependencies: [{name: half, repository: file://../half}]")
	s.chart("half", "")
	sparse("half/zeros", 33<<20)
	sparse("halves/zeros", 33<<20)
	for i := range 22 {
		s.markedChart(fmt.Sprint("level", i), "1.0.0", "local", fmt.Sprintf("dependencies: [{name: level%d, repository: file://../level%[1]d}]", i+1))
	}
	s.write("plugins/endless/plugin.yaml", "name: endless\nversion: 1.0.0\ndownloaders: [{command: get.sh, protocols: [endless]}]")
	s.write("plugins/endless/get.sh", "#!/bin/sh\nexec yes\n")
	routes := http.NewServeMux()
	routes.Handle("/", s.folderHandler("served"))
	routes.HandleFunc("/endless/", func(w http.ResponseWriter, _ *http.Request) {
		for block, err := make([]byte, 1<<16), error(nil); err == nil; {
			_, err = w.Write(block)
		}
	})
	server := s.sourceServer(nil, routes)
	const unpacked, download = "unpacked, it is past the limit of 64 MiB", "the download is past the limit of "
	var entries, messages []string
	for chart, message := range map[string]string{
		"./large":                             unpacked,
		"served/large.tgz":                    unpacked,
		"./halves":                            unpacked,
		"./level0":                            "dependencies are nested deeper than the limit of 20",
		"'" + server.URL + "/large.tgz'":      download + "64 MiB",
		"'" + server.URL + "/endless/a.tgz'":  download + "64 MiB",
		"'endless://a.tgz'":                   download + "64 MiB",
		"./app, values: ['endless://a.yaml']": download + "8 MiB",
		"./app, values: ['" + server.URL + "/endless/a.yaml']": download + "8 MiB",
	} {
		entries, messages = append(entries, fmt.Sprintf("{name: r%d, chart: %s}", len(entries), chart)), append(messages, message)
	}
	s.releases(entries...)
	report := s.fails("validate")
	for i, message := range messages {
		require.Contains(s, report.release(fmt.Sprint("r", i)).Error, message, entries[i])
	}
}
