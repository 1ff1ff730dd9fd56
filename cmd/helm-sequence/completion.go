package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/helm-sequence/helm-sequence/pkg/sequence"
)

func (a *app) addCompletions(root *cobra.Command) {
	fixed := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	_ = root.RegisterFlagCompletionFunc("color", fixed("auto", "always", "never"))
	for _, command := range root.Commands() {
		formats := fixed("text", "json", "jsonl", "yaml", "markdown")
		switch command.Name() {
		case "graph":
			formats = fixed("text", "mermaid", "dot")
		case "upgrade", "diff":
			command.ValidArgsFunction = a.completeInstalled
		}
		// A command that lacks one of these flags refuses its function.
		_ = command.RegisterFlagCompletionFunc("output", formats)
		_ = command.RegisterFlagCompletionFunc("only", a.completeListed(true))
		_ = command.RegisterFlagCompletionFunc("allow-protected", a.completeListed(false))
	}
}

func startingWith(prefix string, words []string) []string {
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return !strings.HasPrefix(word, prefix) })
}

// completeListed offers the ids in the files named so far.
func (a *app) completeListed(withGroups bool) cobra.CompletionFunc {
	return func(command *cobra.Command, files []string, prefix string) ([]string, cobra.ShellCompDirective) {
		overlays, _ := command.Flags().GetStringArray("values")
		var names []string
		if slices.Contains(slices.Concat(files, overlays), "-") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if site, err := sequence.New(a.options).Load(sequence.Input{Files: files, Overlays: overlays}); err == nil {
			for _, target := range site.Targets {
				if names = append(names, target.ID); withGroups {
					names = append(names, target.Group)
				}
			}
		}
		return startingWith(prefix, names), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeInstalled offers the namespace's releases as the first argument, and files after it.
func (a *app) completeInstalled(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
	defer cancel()
	names, _ := sequence.New(a.options).Installed(ctx)
	return startingWith(prefix, names), cobra.ShellCompDirectiveDefault
}
