package test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// meaning is what a generated chart says. spelling decides how it is written down.
type meaning struct {
	name      string
	texts     map[string]*string // of templates and files
	defaults  map[string]*string
	subcharts []*meaning
}

func inventTexts(random *rand.Rand, keyFormat string) map[string]*string {
	texts := map[string]*string{}
	for range 2 + random.IntN(3) {
		texts[fmt.Sprintf(keyFormat, random.IntN(30))] = new(fmt.Sprint("v", random.IntN(1000)))
	}
	return texts
}

func inventChart(random *rand.Rand, name string, depth int) *meaning {
	m := &meaning{name: name, texts: inventTexts(random, "files/f%d.txt"), defaults: inventTexts(random, "a_%dmin")}
	maps.Copy(m.texts, inventTexts(random, "templates/_t%d.tpl"))
	for i := range depth {
		m.subcharts = append(m.subcharts, inventChart(random, fmt.Sprint(name, "s", i), depth-1))
	}
	return m
}

// places lists all that an edit can change, in a fixed order.
func (m *meaning) places() []*string {
	var places []*string
	for _, texts := range []map[string]*string{m.texts, m.defaults} {
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			places = append(places, texts[key])
		}
	}
	for _, subchart := range m.subcharts {
		places = append(places, subchart.places()...)
	}
	return places
}

type spelling struct {
	*rand.Rand
	t testing.TB
}

func shuffledKeys[V any](w spelling, table map[string]V) []string {
	keys := slices.Sorted(maps.Keys(table))
	w.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}

func (w spelling) values(table map[string]*string) string {
	var text strings.Builder
	for _, key := range shuffledKeys(w, table) {
		fmt.Fprintf(&text, []string{"%s: %s\n", "%q: %q # note\r\n"}[w.IntN(2)], key, *table[key])
	}
	return text.String()
}

func (w spelling) files(m *meaning) map[string]string {
	files := map[string]string{
		"Chart.yaml":  "apiVersion: v2\nversion: 1.0.0\nname: " + m.name,
		"values.yaml": w.values(m.defaults),
		"templates/main.yaml": strings.Replace(holding(`{{ print (toJson .Values) (.Files.Glob "files/*").AsConfig | quote }}`), ".Release.Name", ".Chart.Name", 1) +
			"  dice: {{ randAlpha 8 }}\n",
	}
	for name, text := range m.texts {
		files[name] = *text
	}
	for _, subchart := range m.subcharts {
		if w.IntN(2) == 0 {
			files[fmt.Sprintf("charts/%d-%s.tgz", w.IntN(100), subchart.name)] = w.archive(subchart)
			continue
		}
		for name, text := range w.files(subchart) {
			files["charts/"+subchart.name+"/"+name] = text
		}
	}
	return files
}

func (w spelling) archive(m *meaning) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive, files := tar.NewWriter(zipped), w.files(m)
	for _, name := range shuffledKeys(w, files) {
		require.NoError(w.t, archive.WriteHeader(&tar.Header{Name: m.name + "/" + name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		require.NoError(w.t, err)
	}
	require.NoError(w.t, archive.Close())
	require.NoError(w.t, zipped.Close())
	return packed.String()
}

func TestDecisionGoesByMeaningAlone(t *testing.T) {
	s := newSite(t)
	random := rand.New(rand.NewPCG(3, 0))
	var charts, overrides []*meaning
	var entries []string
	for i := range 10 {
		name := fmt.Sprint("c", i)
		charts, overrides = append(charts, inventChart(random, name, 2)), append(overrides, &meaning{defaults: inventTexts(random, "given_%d")})
		entries = append(entries, fmt.Sprintf("{name: %[1]s, chart: ./%[1]s.tgz, values: [%[1]s.yaml], wait: false}", name))
	}
	s.releases(entries...)
	respell := func() {
		w := spelling{random, s}
		for i, chart := range charts {
			require.NoError(s, os.WriteFile(filepath.Join(s.dir, chart.name+".tgz"), []byte(w.archive(chart)), 0o644))
			s.write(chart.name+".yaml", w.values(overrides[i].defaults))
		}
	}
	expect := func(action event.Action) {
		respell()
		first := s.ok("diff")
		require.Len(s, first.Releases, len(charts))
		for _, r := range first.Releases {
			require.Equal(s, action, r.Action, "%+v", r)
		}
		respell()
		require.Equal(s, first.stdout, s.ok("diff").stdout)
	}
	respell()
	s.ok("up")
	expect(event.None)
	for range 4 {
		edited := map[*string]string{}
		for i, chart := range charts {
			places := append(chart.places(), overrides[i].places()...)
			place := places[random.IntN(len(places))]
			edited[place] = *place
			*place += "x"
		}
		expect(event.Upgrade)
		for place, text := range edited {
			*place = text
		}
	}
}
