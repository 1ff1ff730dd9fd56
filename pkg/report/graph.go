package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-sequence/helm-sequence/pkg/config"
)

// Graph draws the order of a site's selected releases as text, mermaid or dot.
func Graph(site *config.Site, format string) (string, error) {
	g := graph{nodes: map[string]string{}}
	for i, target := range site.Selected() {
		if last := len(g.groups) - 1; last < 0 || g.groups[last][0].Stage != target.Stage {
			g.groups = append(g.groups, nil)
		}
		g.groups[len(g.groups)-1] = append(g.groups[len(g.groups)-1], target)
		g.nodes[target.ID] = fmt.Sprintf("r%d", i)
	}
	switch format {
	case "text":
		g.text()
	case "mermaid":
		g.mermaid()
	case "dot":
		g.dot()
	default:
		return "", fmt.Errorf("the graph format %q is not known; use text, mermaid or dot", format)
	}
	return g.out.String(), nil
}

type graph struct {
	groups [][]*config.Target
	nodes  map[string]string // by id
	out    strings.Builder
}

func (g *graph) printf(format string, args ...any) { fmt.Fprintf(&g.out, format+"\n", args...) }

func title(group []*config.Target) string {
	if group[0].Sequenced {
		return group[0].Group + " (one at a time)"
	}
	return group[0].Group
}

func (g *graph) edges(format string) {
	for _, target := range slices.Concat(g.groups...) {
		for _, id := range target.After {
			if from, drawn := g.nodes[id]; drawn {
				g.printf(format, from, g.nodes[target.ID])
			}
		}
	}
}

func (g *graph) text() {
	for i, group := range g.groups {
		g.printf("%d. %s", i+1, safe(title(group)))
		for _, target := range slices.SortedStableFunc(slices.Values(group), func(a, b *config.Target) int { return a.Step - b.Step }) {
			text := target.ID + "  " + target.Namespace + "/" + target.Name
			if len(target.After) > 0 {
				text += "  ← " + strings.Join(target.After, ", ")
			}
			g.printf("   %s", safe(text))
		}
	}
}

func (g *graph) mermaid() {
	quote := strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;")
	g.printf("flowchart LR")
	for i, group := range g.groups {
		g.printf(`  subgraph g%d["%s"]`, i, quote.Replace(safe(title(group))))
		for _, target := range group {
			g.printf(`    %s["%s"]`, g.nodes[target.ID], quote.Replace(safe(target.ID)))
		}
		if g.printf("  end"); i > 0 {
			g.printf("  g%d ==> g%d", i-1, i)
		}
	}
	g.edges("  %s --> %s")
}

func (g *graph) dot() {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	g.printf("digraph sequence {\n  rankdir=LR; compound=true; node [shape=box];")
	for i, group := range g.groups {
		g.printf("  subgraph cluster_%d {\n    label=\"%s\";", i, quote.Replace(safe(title(group))))
		for _, target := range group {
			g.printf(`    %s [label="%s"];`, g.nodes[target.ID], quote.Replace(safe(target.ID)))
		}
		if g.printf("  }"); i > 0 {
			previous := g.groups[i-1]
			g.printf("  %s -> %s [ltail=cluster_%d, lhead=cluster_%d, style=bold];", g.nodes[previous[len(previous)-1].ID], g.nodes[group[0].ID], i-1, i)
		}
	}
	g.edges("  %s -> %s;")
	g.printf("}")
}
