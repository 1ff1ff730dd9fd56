package main

import (
	"github.com/spf13/cobra"

	"github.com/helm-sequence/helm-sequence/pkg/config"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the sequence file's JSON Schema, for editors",
		Example: "  helm sequence schema > sequence.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema()
			if err == nil {
				_, err = a.print.Out.Write(append(schema, '\n'))
			}
			return err
		},
	}
}
