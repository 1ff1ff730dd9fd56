package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/helm-sequence/helm-sequence/pkg/sequence"
)

func (a *app) convertCommand() *cobra.Command {
	var site siteFlags
	command := &cobra.Command{
		Use:   "convert FILE...",
		Short: "Write Armada documents as a sequence file",
		Long: `Prints an equivalent sequence file, with warnings as comments. Paths in it are absolute, so it can be
saved anywhere. It fetches nothing and needs no cluster. Secrets are not masked.`,
		Example: `  helm sequence convert site.yaml > sequence.yaml
  helm sequence convert site.yaml -f overrides.yaml --target-manifest full-site`,
		RunE: func(_ *cobra.Command, files []string) error {
			if len(files)+len(site.Overlays) == 0 {
				return errors.New("convert takes files of Armada documents: helm sequence convert FILE")
			}
			text, err := sequence.New(a.options).Convert(site.input(files))
			if err == nil {
				_, err = a.print.Out.Write(text)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&site.Overlays, "values", "f", nil, "a `file` of partial documents; later ones win")
	flags.Var(setFlag{"set", &site.Overrides.Sets}, "set", "set text in a document's data, as `KIND:NAME:path=value`")
	site.addArmada(flags)
	addDuration(flags, &site.settings.Timeout, "timeout", "replace every chart's timeout with this `duration`, or bare seconds")
	addSwitch(flags, &site.settings.Wait.Enabled, "make every group sequenced", "wait")
	return command
}
