package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// inShop puts examples/shop into the site's folder, with the test's own namespace.
func (s *site) inShop() {
	require.NoError(s, os.CopyFS(s.dir, os.DirFS(filepath.Join(bed.root, "examples/shop"))))
	s.edit("sequence.yaml", "namespace: shop", "namespace: "+s.namespace)
}

// yamlBlocks returns a page's YAML examples, with the test's own namespace.
func (s *site) yamlBlocks(page string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join(bed.root, page))
	require.NoError(s, err)
	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, strings.ReplaceAll(match[1], "namespace: shop", "namespace: "+s.namespace))
	}
	return blocks
}

func TestShopExample(t *testing.T) {
	s := newSite(t)
	s.inShop()
	require.Equal(s, "passed", s.ok("up").release("schema").Tests)
	require.False(s, s.ok("up").Changed)

	readme, err := os.ReadFile(filepath.Join(bed.root, "README.md"))
	require.NoError(s, err)
	_, preview, _ := strings.Cut(s.run("diff", "--set", "web:image.tag=1.5.0").stdout, "\n")
	require.Contains(s, string(readme), strings.ReplaceAll(preview, s.namespace, "shop"))
}

func TestReadmeExample(t *testing.T) {
	s := newSite(t)
	s.inShop()
	s.write("sequence.yaml", s.yamlBlocks("README.md")[0])
	require.Len(s, s.ok("up").Releases, 3)
	require.Equal(s, event.Install, s.ok("upgrade", "--install", "other", "./charts/app", "--wait-rollout").release("other").Action)
}

func TestFilePageExamples(t *testing.T) {
	s := newSite(t)
	blocks := s.yamlBlocks("docs/file.md")
	s.write("sequence.yaml", blocks[0])
	s.write("prod.yaml", blocks[1])
	require.Equal(s, "prod", s.ok("validate", "--no-charts", "sequence.yaml", "prod.yaml").release("web").KubeContext)
}
