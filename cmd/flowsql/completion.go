package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flowsql/flowsql/internal/output"
)

var completionExamples = map[string]string{
	"bash":       "  source <(flowsql completion bash)",
	"zsh":        `  flowsql completion zsh > "${fpath[1]}/_flowsql"`,
	"fish":       "  flowsql completion fish > ~/.config/fish/completions/flowsql.fish",
	"powershell": "  flowsql completion powershell | Out-String | Invoke-Expression",
}

// addCompletion adds the command that prints a shell's completion, and has each flag complete to what its help calls its value.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Name() == "completion" {
			cmd.Short = "Print the script with which a shell completes flowsql"
			for _, shell := range cmd.Commands() {
				shell.Example = completionExamples[shell.Name()]
				cmd.Example += shell.Example + "\n"
			}
			cmd.Example = cmd.Example[:len(cmd.Example)-1]
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, valuesOf(flag)) // It fails only for a flag that has its own.
		})
	}
}

func valuesOf(flag *pflag.Flag) cobra.CompletionFunc {
	switch value, _ := pflag.UnquoteUsage(flag); value {
	case "FILE", "LIST":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "FORMAT":
		return cobra.FixedCompletions(output.Formats(), cobra.ShellCompDirectiveNoFileComp)
	}
	return cobra.NoFileCompletions
}
