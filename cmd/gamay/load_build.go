package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/internal/vfs"
)

func newSegmentBuildCommand() *cobra.Command {
	var load fileLoad
	var out string
	command := &cobra.Command{
		Use:   "build [--out DIR] FILE...",
		Short: "Build segment files from CSV, TSV, JSON, Parquet or Avro, without a server",
		Long: `Build segment files from data files, which are read as "gamay load" reads them, and print their paths.
Without --schema and --table-config, types, a time column and indexes are inferred from the data.`,
		Example: `  gamay segment build trips.csv
  gamay segment build --schema schema.json --table-config table.json --out segments 'exports/*.avro'`,
		RunE: func(command *cobra.Command, args []string) error {
			defer load.close()
			if err := load.open(command, args); err != nil {
				return err
			}
			return buildSegments(command, &load, out)
		},
	}
	command.Flags().StringVar(&out, "out", ".", "folder for the segment files")
	load.declare(command)
	command.Flags().StringVar(&load.options.SegmentName, "name", "", "build one segment, with this name")
	return command
}

func buildSegments(command *cobra.Command, load *fileLoad, out string) error {
	inferred := load.schema == nil
	if err := load.completeConfigs(command.Context(), nil); err != nil {
		return err
	}
	if inferred {
		load.describe(command.ErrOrStderr())
	}
	if err := os.MkdirAll(out, vfs.FolderMode); err != nil {
		return err
	}
	if err := load.read(command.Context(), out, nil); err != nil {
		return err
	}
	files, err := load.loader.Segments(command.Context())
	if err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(out, file.Name+".gamay")
		if err := os.Rename(file.Path, path); err != nil {
			return err
		}
		fmt.Fprintln(command.OutOrStdout(), path)
	}
	load.report(command.ErrOrStderr(), "Built %s of %s", count(int64(len(files)), "segment"), count(load.loader.Stats().Rows, "row"))
	return nil
}
