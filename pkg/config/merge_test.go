package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const base = `name: shop
repositories:
  acme: {url: https://charts.example.com}
defaults:
  kubeContext: prod
  namespace: shop
  wait: {settle: 1s, failAfter: 2s, conditions: {Widget: Ready}}
  test: {timeout: 3s}
groups:
  - name: apps
    defaults: {timeout: 1m, test: true}
    releases:
      - {name: web, chart: acme/web, postRenderer: {command: sed}}
`

func TestAnEmptySectionKeepsWhatIsUnderIt(t *testing.T) {
	for _, overlay := range []string{
		"defaults:\n  # namespace: other\n",
		"defaults: null",
		"repositories:",
		"repositories:\n  acme:",
		"defaults:\n  wait:\n  test:",
		"defaults:\n  kubeContext:",
		"defaults:\n  wait:\n    conditions:",
		"groups:\n- name: apps\n  defaults:\n  releases:",
		"groups:\n- name: apps\n  defaults:\n    test:",
		"groups:\n- name: apps\n  releases:\n  - name: web\n    postRenderer:",
	} {
		require.Equal(t, meaning(t, base), meaning(t, base, overlay), overlay)
	}
}

func TestNullUnsetsASetting(t *testing.T) {
	file, err := parse(base, "repositories: {acme: null}\ndefaults:\n  kubeContext: null\n  namespace: ~\n  wait: null\n  test: null")
	require.NoError(t, err)
	require.Zero(t, file.Defaults)
	require.Empty(t, file.Repositories)
}

func TestASwitchKeepsTheMapUnderIt(t *testing.T) {
	const on, off = "defaults: {wait: true, test: true}", "defaults: {wait: false, test: false}"
	const offInFull = "defaults: {wait: {enabled: false}, test: {enabled: false}}"
	require.Equal(t, meaning(t, base), meaning(t, base, on))
	require.Equal(t, meaning(t, base, offInFull), meaning(t, base, off))
	require.Equal(t, meaning(t, base), meaning(t, base, offInFull, on))
	require.Equal(t, meaning(t, base), meaning(t, base, off, "defaults: {wait: {settle: 1s}, test: {timeout: 3s}}"))
}

func TestAGroupOfALaterFileMustActOnSomething(t *testing.T) {
	const mistyped = "groups:\n- name: aps\n  defaults: {kubeContext: other}\n"
	_, err := parse(base, mistyped)
	require.EqualError(t, err, `1.yaml:2: the group "aps" is in no earlier file and has no releases, so its settings apply to nothing; did you mean "apps"?`)
	_, err = parse(base, "groups: [{name: aps, sequenced: true}]")
	require.ErrorContains(t, err, `did you mean "apps"?`)

	meaning(t, base, mistyped+"  releases: []")
	meaning(t, base, mistyped, "groups: [{name: aps, releases: [{name: db, chart: ./db}]}]")
	meaning(t, mistyped)
}

func TestAFaultIsBlamedOnTheFileThatSetTheKey(t *testing.T) {
	const release = "groups:\n- name: apps\n  releases:\n  - name: web\n    "
	for overlay, want := range map[string]string{
		"\nname: a b":                      "1.yaml:2: name",
		"\ndefaults: {namespace: Bad}":     `1.yaml:2: "Bad" cannot name a namespace`,
		"\ndefaults: {test: {timeout: 0}}": "1.yaml:2: a timeout of 0",
		"\ndefaults: {wait: maybe}":        `1.yaml:2: wait cannot be "maybe"`,
		release + "timeout: 0":             "1.yaml:5: a timeout of 0",
		release + "needs: [apps]":          `1.yaml:5: web needs "apps", which is a group`,
		release + "values: [{a: {{ x }}}]": "1.yaml:5: the file has no template language",
		release + "namespace: {{ x }}":     "1.yaml:5: the file has no template language",
	} {
		_, err := parse(base, overlay)
		require.ErrorContains(t, err, want)
		require.Len(t, err, 1)
	}
	file, err := parse(base, release+"version: 2")
	require.NoError(t, err)
	web := file.Groups[0].Releases[0]
	require.Equal(t, Position{"1.yaml", 5}, web.Where("chart", "version"))
	require.Equal(t, Position{"0.yaml", 13}, web.Where("chart"))
}
