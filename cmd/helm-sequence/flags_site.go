package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/event"
	"github.com/helm-sequence/helm-sequence/pkg/sequence"
)

// siteFlags say which site is meant, and which of its releases.
type siteFlags struct {
	sequence.Input
	settings settingFlags
}

// setFlag appends to a list that keeps each of Helm's --set forms with its name.
type setFlag struct {
	name string
	sets *[]config.Set
}

func (f setFlag) String() string { return "" }
func (f setFlag) Type() string   { return "stringArray" }
func (f setFlag) Set(expression string) error {
	*f.sets = append(*f.sets, config.Set{Flag: f.name, Expression: expression})
	return nil
}

// addInputs adds the flags that RELEASE CHART shares, with Helm's meaning.
func (s *siteFlags) addInputs(flags *pflag.FlagSet, fileHelp, setForm string) {
	flags.StringArrayVarP(&s.Overlays, "values", "f", nil, fileHelp+`; later ones win, and "-" is standard input`)
	flags.Var(flags.Lookup("values").Value, "file", "")
	flags.Lookup("file").Hidden = true
	for _, form := range [][2]string{
		{"set", "set a value"}, {"set-string", "set a value as text"}, {"set-file", "set a value to a file's content"},
		{"set-json", "set a value from JSON"}, {"set-literal", "set a value as text, with no escapes"},
	} {
		flags.Var(setFlag{form[0], &s.Overrides.Sets}, form[0], form[1]+", as `"+setForm+"`")
	}
}

func (s *siteFlags) addSelection(flags *pflag.FlagSet) {
	// A StringSlice would take an empty name, as from an unset variable, for "all".
	flags.Func("only", "act only on these releases or groups, by `name` or glob", func(names string) error {
		s.Overrides.Only = append(s.Overrides.Only, strings.Split(names, ",")...)
		return nil
	})
	s.addArmada(flags)
}

func (s *siteFlags) addArmada(flags *pflag.FlagSet) {
	flags.StringVar(&s.Armada.TargetManifest, "target-manifest", "", "with Armada documents, the `name` of the Manifest to use")
	flags.BoolVar(&s.Armada.DisableUpdatePre, "disable-update-pre", false, "with Armada documents, drop the charts' upgrade.pre")
	flags.BoolVar(&s.Armada.DisableUpdatePost, "disable-update-post", false, "with Armada documents, drop the charts' upgrade.post")
	flags.Lookup("disable-update-pre").Hidden, flags.Lookup("disable-update-post").Hidden = true, true
}

func (s *siteFlags) add(flags *pflag.FlagSet) {
	s.addInputs(flags, "a sequence `file`, in place of sequence.yaml", "RELEASE:path=value")
	s.addSelection(flags)
}

func (a *app) addSourceFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&a.options.Offline, "offline", false, "fetch nothing: take charts from --charts and the cache")
	flags.StringVar(&a.options.Charts, "charts", "", "a `folder` that fetch --charts wrote")
}

func (a *app) addConcurrency(flags *pflag.FlagSet) {
	flags.IntVar(&a.options.Concurrency, "concurrency", sequence.DefaultConcurrency, "how many releases to work on at once")
}

func (s *siteFlags) input(files []string) sequence.Input {
	tuneGC(siteGC)
	input := s.Input
	input.Files, input.Overrides.Settings = slices.Clone(files), s.settings.resolved()
	return input
}

func (s *siteFlags) load(runner *sequence.Runner, files []string) (*config.Site, error) {
	return runner.Load(s.input(files))
}

// siteCommand completes a command that takes files and ends in a report.
func (a *app) siteCommand(command *cobra.Command, site *siteFlags, work func(context.Context, *sequence.Runner, *config.Site) event.Report) *cobra.Command {
	site.add(command.Flags())
	a.addOutputFlags(command.Flags())
	a.addConcurrency(command.Flags())
	command.RunE = func(command *cobra.Command, files []string) error {
		return a.run(command, func(ctx context.Context, runner *sequence.Runner) (event.Report, error) {
			loaded, err := site.load(runner, files)
			if err != nil {
				return event.Report{}, err
			}
			return work(ctx, runner, loaded), nil
		})
	}
	return command
}
