package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/cmd/gamay/internal/pinot"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/secret"
)

func init() { commands = append(commands, newImportCommand) }

// importCommand copies tables from Apache Pinot into a server.
type importCommand struct {
	client *client
	// controller and broker are Pinot's. The second has no address unless it was given one.
	controller, broker client

	tables   []string
	configs  string
	workDir  string
	pageRows int
	wait     time.Duration
	dryRun   bool

	source *pinot.Cluster
	out    io.Writer
	status *status
}

func newImportCommand() *cobra.Command {
	c := new(importCommand)
	command := &cobra.Command{
		Use:   "import --from-pinot URL",
		Short: "Copy tables from Apache Pinot, and carry their streams on",
		Long: `Copy the schemas, configs and rows of Apache Pinot's tables, while Pinot goes on running.

Every config is checked first, and nothing is copied unless all can be. Segments are gathered in --work-dir, so an
import that breaks off goes on from there when it is run again. A table appears whole or not at all. Its stream is read
on from the offsets that Pinot had committed, and its counts are then compared with Pinot's.`,
		Example: `  gamay import --from-pinot http://pinot-controller:9000 --dry-run
  gamay import --from-pinot http://pinot-controller:9000 --table orders --table customers`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := c.connect(); err != nil {
				return err
			}
			c.out, c.status = command.OutOrStdout(), newStatus(command.ErrOrStderr())
			defer c.status.clear()
			return c.run(command.Context())
		},
	}
	flags := command.Flags()
	c.client = newClient(flags)
	flags.StringVar(&c.controller.url, "from-pinot", "", "address of Pinot's controller")
	flags.StringVar(&c.broker.url, "pinot-broker", "", "address of one of Pinot's brokers, which spares the controller the rows")
	flags.StringVar(&c.controller.token, "pinot-token", "", "bearer token for Pinot")
	flags.StringVar(&c.controller.user, "pinot-user", "", "NAME:PASSWORD for Pinot")
	flags.StringVar(&c.controller.caFile, "pinot-tls-ca", "", "PEM file of the authority that signed Pinot's certificate")
	flags.StringArrayVar(&c.tables, "table", nil, "table to import, without its type; repeat it for several (default all)")
	flags.StringVar(&c.configs, "configs", "", "folder in which TABLE.json, in the form of /tableConfigs, stands in for Pinot's documents")
	flags.StringVar(&c.workDir, "work-dir", "gamay-import", "folder in which segments are gathered, with room for the largest table")
	flags.IntVar(&c.pageRows, "page-rows", 20_000, "rows that one query asks of Pinot")
	flags.DurationVar(&c.wait, "wait", 5*time.Minute, "how long a stream may take to catch up with Pinot")
	flags.BoolVar(&c.dryRun, "dry-run", false, "check the configs and report what differs, but copy nothing")
	return command
}

func (c *importCommand) connect() error {
	if c.controller.url == "" {
		return errors.New("--from-pinot must give the address of Pinot's controller")
	}
	if c.pageRows < 1 {
		return errors.New("--page-rows must be at least 1")
	}
	c.controller.flags, c.broker.flags = connectionFlags{"from-pinot", "pinot-user"}, connectionFlags{"pinot-broker", "pinot-user"}
	c.source = &pinot.Cluster{Controller: c.controller.callJSON}
	if c.broker.url != "" {
		c.broker.token, c.broker.user, c.broker.caFile = c.controller.token, c.controller.user, c.controller.caFile
		c.source.Broker = c.broker.callJSON
		if err := c.broker.check(); err != nil {
			return err
		}
	}
	return errors.Join(c.controller.check(), c.client.check())
}

func (c *importCommand) printf(format string, args ...any) {
	c.status.clear()
	fmt.Fprintf(c.out, format+"\n", args...)
}

func (c *importCommand) run(ctx context.Context) (err error) {
	names := c.tables
	if len(names) == 0 {
		if names, err = c.source.Tables(ctx); err != nil {
			return err
		}
	}
	tables, err := c.checkAll(ctx, names)
	if err != nil || c.dryRun {
		return err
	}
	for _, t := range tables {
		if err := c.importTable(ctx, t); err != nil {
			return fmt.Errorf("table %s: %w", t.Schema.Name, err)
		}
	}
	var differences error
	for _, t := range tables {
		for _, half := range t.Halves {
			differences = errors.Join(differences, c.compareCounts(ctx, half))
		}
	}
	return differences
}

// checkAll reports on every table, and fails if any cannot be imported.
func (c *importCommand) checkAll(ctx context.Context, names []string) (tables []*pinot.Table, _ error) {
	var refused []string
	for _, name := range names {
		t, err := c.check(ctx, name)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			c.printf("%s cannot be imported: %v", name, secret.InError(err))
			refused = append(refused, name)
			continue
		}
		c.printf("%s can be imported", name)
		for _, difference := range t.Differences() {
			c.printf("  - %s", difference)
		}
		tables = append(tables, t)
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("nothing was copied, since %s cannot be: "+
			"choose the other tables with --table, or give other documents with --configs", strings.Join(refused, ", "))
	}
	return tables, nil
}

func (c *importCommand) check(ctx context.Context, name string) (*pinot.Table, error) {
	if err := config.CheckTableName(name); err != nil {
		return nil, err
	}
	documents, err := c.documents(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := pinot.ParseTable(name, documents)
	if err != nil {
		return nil, err
	}
	exists, err := c.exists(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case exists && !c.isMarked(name):
		return nil, fmt.Errorf("%s has a table of that name, which no import from %s has made", c.client.url, c.workDir)
	case exists:
		return t, nil
	}
	return t, c.client.callJSON(ctx, http.MethodPost, "/tableConfigs/validate", t.Bundle(), nil)
}

func (c *importCommand) documents(ctx context.Context, name string) (documents pinot.Documents, err error) {
	if c.configs == "" {
		return c.source.Documents(ctx, name)
	}
	path := filepath.Join(c.configs, name+".json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c.source.Documents(ctx, name)
	}
	if err == nil {
		err = json.Unmarshal(text, &documents)
	}
	if err != nil {
		return documents, fmt.Errorf("%s: %w", path, err)
	}
	return documents, nil
}

func (c *importCommand) exists(ctx context.Context, name string) (bool, error) {
	err := c.client.callJSON(ctx, http.MethodGet, "/tables/"+url.PathEscape(name), nil, nil)
	refused, answered := errors.AsType[*apiError](err)
	if answered && refused.Status == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}
