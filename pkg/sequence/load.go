package sequence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/internal/yamlfile"
)

// DefaultFile is read when no file is named.
const DefaultFile = "sequence.yaml"

// Input is what the command line says about which site is meant.
type Input struct {
	// Files are merged in order, and Overlays after them. "-" is standard input.
	Files, Overlays []string
	Overrides       config.Overrides
}

// Load reads, merges and checks the files, and resolves every release.
func (r *Runner) Load(input Input) (*config.Site, error) {
	names := append(append([]string{}, input.Files...), input.Overlays...)
	if len(names) == 0 {
		names = []string{DefaultFile}
	}
	sources, err := readSources(names)
	if err != nil {
		return nil, err
	}
	file, err := config.Parse(sources...)
	if err != nil {
		return nil, err
	}
	return r.resolve(file, input.Overrides, sources[0].Dir)
}

func (r *Runner) resolve(file *config.File, overrides config.Overrides, dir string) (*config.Site, error) {
	overrides.Namespace, overrides.KubeContext = r.options.Settings.Namespace(), r.options.Settings.KubeContext
	site, err := file.Resolve(overrides)
	if err != nil {
		return nil, err
	}
	site.Dir = dir
	return site, nil
}

func readSources(names []string) ([]config.Source, error) {
	var sources []config.Source
	var failures error
	for _, name := range names {
		source := config.Source{Name: name}
		var err error
		if source.Dir, err = filepath.Abs(filepath.Dir(name)); err == nil && name == "-" {
			source.Name = "standard input"
			source.Text, err = yamlfile.Read(os.Stdin)
		} else if err == nil {
			source.Text, err = yamlfile.ReadFile(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("there is no such file")
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", source.Name, err))
		}
		sources = append(sources, source)
	}
	return sources, failures
}
