package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUpdatedCRDsFollowTheChartBack(t *testing.T) {
	s := newSite(t)
	name := "gears." + s.apiGroup()
	crd := func(shortNames string) {
		s.write("app/crds/gear.yaml", strings.Replace(s.crdText("Gear", "gears"), "plural: gears", "plural: gears"+shortNames, 1))
	}
	live := func() string { return s.kubectl("get", "crd", name, "-o", "jsonpath={.spec.names.shortNames[*]}") }
	crd(", shortNames: [created]")
	s.releases("{name: web, chart: ./app, wait: false}")
	s.ok("up")

	s.releases("{name: web, chart: ./app, wait: false, crds: update}")
	crd("")
	s.ok("up")
	require.Empty(s, live(), "a field from the plain create is removed too")

	crd(", shortNames: [old]")
	s.ok("up")
	crd(", shortNames: [new]")
	s.ok("up")
	s.helm("rollback", "web", "3")
	crd(", shortNames: [old]")
	require.Equal(s, []string{"crds"}, reasonCodes(s.ok("up").release("web")))
	require.Equal(s, "old", live())
	require.False(s, s.ok("up", "--drift").Changed)
}

func TestAReleaseOutlivesTheVersionThatItWasStoredWith(t *testing.T) {
	s := newSite(t)
	s.chart("gear", `{apiVersion: `+s.apiGroup()+`/{{ .Values.version }}, kind: Gear, metadata: {name: {{ .Release.Name }}}}`)
	crd := s.crdText("Gear", "gears")
	second := strings.NewReplacer("v1,", "v2,", "storage: true", "storage: false").Replace(crd[strings.Index(crd, "  - {name: v1"):])
	s.write("gear/crds/gear.yaml", crd)
	s.releases("{name: moved, chart: ./gear, crds: update}", "{name: removed, chart: ./gear, crds: skip, needs: [moved]}")
	s.ok("up", "--set", "*:version=v1")

	s.write("gear/crds/gear.yaml", strings.Replace(crd, "served: true", "served: false", 1)+second)
	s.ok("up", "--only", "moved", "--set", "*:version=v2")
	s.ok("down", "--only", "removed", "--yes")
	require.Equal(s, "moved", s.kubectl("get", "gears.v2."+s.apiGroup(), "-o", "jsonpath={.items[*].metadata.name}"))
}

func TestACRDThatMovesOutOfTheTemplatesStays(t *testing.T) {
	s := newSite(t)
	s.write("app/templates/gear.yaml", s.crdText("Gear", "gears"))
	s.releases("{name: web, chart: ./app, wait: false, crds: update}")
	s.ok("up")
	identity := func() string {
		return s.kubectl("get", "crd", "gears."+s.apiGroup(), "-o", "jsonpath={.metadata.uid} {.metadata.deletionTimestamp} {.metadata.annotations}")
	}
	before := identity()
	s.write("app/templates/gear.yaml", "")
	s.write("app/crds/gear.yaml", s.crdText("Gear", "gears"))
	require.Contains(s, s.ok("up").release("web").Warnings[0], "has moved to crds/, and stays")
	require.Equal(s, before, identity())
}
