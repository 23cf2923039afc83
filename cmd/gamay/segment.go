package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/index"
)

func init() { commands = append(commands, newSegmentCommand) }

func newSegmentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "segment",
		Short:   "Build, check and read segment files, without a server",
		Example: "  gamay segment build trips.csv\n  gamay segment inspect trips_0.gamay",
		Args:    cobra.NoArgs, // which is checked only in a command that runs
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newSegmentBuildCommand(), newSegmentInspectCommand(), newSegmentVerifyCommand(), newSegmentDumpCommand())
	return cmd
}

// withSegment keeps a file open while use runs.
func withSegment(path string, use func(*index.Segment) error) error {
	segment, err := index.Open(path)
	if err != nil {
		return err
	}
	defer segment.Release()
	return use(segment)
}

func newSegmentVerifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify FILE...",
		Short:   "Check every byte of segment files",
		Example: "  gamay segment verify segments/*.gamay",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			failed := 0
			for _, path := range paths {
				if err := withSegment(path, (*index.Segment).Verify); err != nil {
					fmt.Fprintln(cmd.OutOrStdout(), err)
					failed++
				} else {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: ok\n", path)
				}
			}
			if failed > 0 {
				return fmt.Errorf("%d of %d files failed", failed, len(paths))
			}
			return nil
		},
	}
}
