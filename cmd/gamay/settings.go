package main

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/gamaydb/gamay/internal/yamlerr"
)

// applySettings fills in each flag that the command line left out: from its GAMAY_* variable or, failing that,
// from the config file, whose keys are the flags' names.
func applySettings(command *cobra.Command) (err error) {
	flags := command.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "GAMAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && err == nil {
			if err = flags.Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	if path, _ := flags.GetString("config"); path != "" && err == nil {
		if err = applyConfigFile(command, path); err != nil {
			err = fmt.Errorf("config file %s: %w", path, err)
		}
	}
	return err
}

func applyConfigFile(command *cobra.Command, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var settings map[string]yaml.Node
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return yamlerr.WithoutText(err)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		// One file may serve several commands, so only a key that none of them has is a mistake.
		flag := command.Flags().Lookup(name)
		if flag == nil && !anyCommandHas(command.Root(), name) {
			return fmt.Errorf("line %d: no command has this flag", settings[name].Line) // which may be the tail of a secret
		}
		if flag == nil || flag.Changed {
			continue
		}
		values := settings[name].Content
		if settings[name].Kind != yaml.SequenceNode {
			values = []*yaml.Node{new(settings[name])}
		}
		for _, value := range values {
			if value.Kind != yaml.ScalarNode {
				return fmt.Errorf("line %d: %s takes a value or a list of values", value.Line, name)
			}
			if err := command.Flags().Set(name, value.Value); err != nil {
				return fmt.Errorf("line %d: %w", value.Line, err)
			}
		}
	}
	return nil
}

func anyCommandHas(command *cobra.Command, flag string) bool {
	return command.Flags().Lookup(flag) != nil ||
		slices.ContainsFunc(command.Commands(), func(sub *cobra.Command) bool { return anyCommandHas(sub, flag) })
}

// byteSize is a flag such as 512MiB or 2GB.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(*b))
}

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || int64(n) < 0 {
		return fmt.Errorf("%q is not a size such as 512MiB or 2GB", text)
	}
	*b = byteSize(n)
	return nil
}

// logFlags choose what is logged, and how.
type logFlags struct{ level, format string }

func (l *logFlags) declare(flags *pflag.FlagSet, level string) {
	flags.StringVar(&l.level, "log-level", level, "debug, info, warn or error")
	flags.StringVar(&l.format, "log-format", "text", "text or json")
}

func (l *logFlags) logger(command *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(l.level)) != nil {
		return nil, fmt.Errorf("--log-level %q: use debug, info, warn or error", l.level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); l.format {
	case "text":
		return slog.New(slog.NewTextHandler(command.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(command.ErrOrStderr(), options)), nil
	}
	return nil, fmt.Errorf("--log-format %q: use text or json", l.format)
}
