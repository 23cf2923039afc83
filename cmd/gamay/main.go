// Gamay is a realtime OLAP server that takes Apache Pinot's schemas, table configs, SQL and HTTP API.
//
// Each subcommand lives in a file of its own and adds itself to the commands list.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/internal/secret"
)

// commands holds a constructor for each subcommand. Every run builds a fresh tree, so tests share no flag values.
var commands []func() *cobra.Command

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end. A second one kills the process.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gamay:", secret.InError(err))
		os.Exit(exitCode(err))
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gamay",
		Short: "A realtime OLAP server that speaks Apache Pinot's SQL and HTTP API",
		Example: `  gamay quickstart
  gamay serve --data-dir ./data
  gamay load --table trips trips.csv`,
		Version:           describeBuild(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return applySettings(command) },
	}
	root.PersistentFlags().String("config", "", "YAML file that sets flags by name; GAMAY_* variables and the command line outrank it")
	for _, build := range commands {
		root.AddCommand(build())
	}
	return root
}
