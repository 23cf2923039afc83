package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func init() { commands = append(commands, newQueryCommand) }

// The exit codes of gamay query, besides 0.
const (
	exitFailed      = 1
	exitIncomplete  = 2
	exitUnreachable = 3
	exitDenied      = 4
)

// exitError is an error with an exit code of its own.
type exitError struct {
	error
	code int
}

func exitCode(err error) int {
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return exitFailed
}

var outputFormats = []string{"table", "csv", "json"}

// querier runs SQL and prints the answers: rows to out, and all else to notes.
type querier struct {
	*client
	format     string
	rawCSV     bool
	out, notes io.Writer
}

func newQueryCommand() *cobra.Command {
	q := &querier{}
	command := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run SQL, once or in a shell",
		Long: `Query runs the SQL in its argument or on standard input. With neither, it opens a shell.

Exit codes:
  0  the answer is complete
  1  the query or the command line is wrong, or the query failed
  2  the rows that were printed are incomplete
  3  the server cannot be reached, or is not ready
  4  access is denied`,
		Example: `  gamay query
  gamay query "SELECT model, COUNT(*) FROM inferences GROUP BY model"
  gamay query "SHOW TABLES"
  gamay query --format csv < report.sql > report.csv`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			q.out, q.notes = command.OutOrStdout(), command.ErrOrStderr()
			return q.start(command.Context(), command.InOrStdin(), args)
		},
	}
	q.client = newClient(command.Flags())
	command.Flags().StringVar(&q.format, "format", "table", "table, csv or json")
	command.Flags().BoolVar(&q.rawCSV, "raw-csv", false, "put no apostrophe before text that a spreadsheet would run as a formula")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(outputFormats, cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (q *querier) start(ctx context.Context, in io.Reader, args []string) error {
	if err := cmp.Or(q.check(), q.setFormat(q.format)); err != nil {
		return err
	}
	if len(args) > 1 {
		return errors.New(`put the SQL in quotes, so that it is one argument: gamay query "SELECT ..."`)
	}
	if len(args) == 1 {
		return q.obey(ctx, args[0])
	}
	if file, ok := in.(*os.File); ok && isTerminal(file) {
		return q.shell(ctx, file)
	}
	sql, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	return q.obey(ctx, strings.TrimPrefix(string(sql), "\ufeff"))
}

func (q *querier) setFormat(name string) error {
	if !slices.Contains(outputFormats, name) {
		return fmt.Errorf("there is no format %q: use table, csv or json", name)
	}
	q.format = name
	return nil
}

// queryReply is the part of the server's reply that is shown.
type queryReply struct {
	ResultTable *resultTable
	Exceptions  []struct {
		ErrorCode int
		Message   string
	}
	Warnings                              []string
	TimeUsedMs, NumDocsScanned, TotalDocs int64
}

// resultTable keeps each cell as it was sent, so that no number loses a digit.
type resultTable struct {
	DataSchema struct{ ColumnNames, ColumnDataTypes []string }
	Rows       [][]json.RawMessage
}

var setsLimit = regexp.MustCompile(`(?i)\b(limit|explain)\b`)

func (q *querier) run(ctx context.Context, sql string) error {
	var reply queryReply
	if err := q.callJSON(ctx, http.MethodPost, "/query/sql", map[string]string{"sql": sql}, &reply); err != nil {
		return explainCallError(ctx, err)
	}
	if table := reply.ResultTable; table != nil {
		if err := q.print(table); err != nil {
			return err
		}
		if q.format == "table" {
			fmt.Fprintf(q.notes, "%s\n", reply.summary())
		}
		if len(table.Rows) == 10 && !setsLimit.MatchString(sql) {
			reply.Warnings = append(reply.Warnings, "there may be more: a query without LIMIT gives 10 rows")
		}
	}
	for _, warning := range reply.Warnings {
		fmt.Fprintln(q.notes, "warning:", harmless(warning))
	}
	return reply.failure()
}

func explainCallError(ctx context.Context, err error) error {
	refused, answered := errors.AsType[*apiError](err)
	shown := errors.New(harmless(err.Error()))
	switch {
	case ctx.Err() != nil:
		return errors.New("the query was cancelled")
	case !answered || refused.Status > http.StatusInternalServerError:
		return exitError{shown, exitUnreachable}
	case refused.Status == http.StatusUnauthorized || refused.Status == http.StatusForbidden:
		return exitError{shown, exitDenied}
	}
	return shown
}

func (r *queryReply) failure() error {
	var all []error
	for _, exception := range r.Exceptions {
		all = append(all, fmt.Errorf("%s (code %d)", harmless(exception.Message), exception.ErrorCode))
	}
	if len(all) > 0 && r.ResultTable != nil {
		return exitError{fmt.Errorf("the answer is incomplete: %w", errors.Join(all...)), exitIncomplete}
	}
	return errors.Join(all...)
}
