//go:build manuals

package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// The release builds with this tag once, so that jrnl itself carries no man page generator.
func init() {
	buildCommands = append(buildCommands, &cobra.Command{
		Use: "manuals DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, man, completions := cmd.Root(), filepath.Join(args[0], "man"), filepath.Join(args[0], "completions")
			root.DisableAutoGenTag = true
			return errors.Join(
				os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
				doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "jrnl"}, man),
				root.GenBashCompletionFileV2(filepath.Join(completions, "jrnl.bash"), true),
				root.GenZshCompletionFile(filepath.Join(completions, "jrnl.zsh")),
				root.GenFishCompletionFile(filepath.Join(completions, "jrnl.fish"), true),
				root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "jrnl.ps1")),
			)
		},
	})
}
