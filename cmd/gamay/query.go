package main

import (
	"bytes"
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

var outputFormats = []string{"table", "csv", "json", "jsonl", "parquet"}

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
A script of statements runs in order, and stops at the first that fails.

Exit codes:
  0  the answer is complete
  1  the query or the command line is wrong, or the query failed
  2  the rows that were printed are incomplete
  3  the server cannot be reached, or is not ready
  4  access is denied`,
		Example: `  gamay query
  gamay query "SELECT model, COUNT(*) FROM inferences GROUP BY model"
  gamay query "SHOW TABLES"
  gamay query < schema.sql
  gamay query --format csv < report.sql > report.csv
  gamay query --format parquet "SELECT * FROM trips" > trips.parquet`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			q.out, q.notes = command.OutOrStdout(), command.ErrOrStderr()
			return q.start(command.Context(), command.InOrStdin(), args)
		},
	}
	q.client = newClient(command.Flags())
	command.Flags().StringVar(&q.format, "format", "table", "table, csv, json, jsonl or parquet")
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
		return fmt.Errorf("there is no format %q: use table, csv, json, jsonl or parquet", name)
	}
	if name == "parquet" && isTerminal(q.out) {
		return errors.New("a terminal cannot show Parquet: send it to a file, as in > rows.parquet")
	}
	q.format = name
	return nil
}

var setsLimit = regexp.MustCompile(`(?i)\b(limit|explain)\b`)

func (q *querier) run(ctx context.Context, sql string) error {
	body, err := q.ask(ctx, sql)
	if err != nil {
		return explainCallError(ctx, err)
	}
	defer body.Close()
	reply, err := readReply(body)
	if err != nil {
		return explainCallError(ctx, err)
	}
	if reply.ResultTable == nil {
		q.warn(reply.Warnings...)
		return reply.failure()
	}
	incomplete, err := q.print(reply)
	switch {
	case err != nil:
		return err
	case incomplete != nil && ctx.Err() != nil:
		return explainCallError(ctx, incomplete)
	case q.format == "table":
		fmt.Fprintln(q.notes, reply.summary())
	}
	q.warn(reply.Warnings...)
	if reply.rows == 10 && reply.ResultTable.DataSchema.Dialect == "pinot" && !setsLimit.MatchString(sql) {
		q.warn("there may be more: in Pinot's dialect, a query without LIMIT gives 10 rows")
	}
	if incomplete != nil {
		return exitError{fmt.Errorf("the answer is incomplete: %w", incomplete), exitIncomplete}
	}
	return nil
}

// ask returns the body of the reply to a query.
func (q *querier) ask(ctx context.Context, sql string) (io.ReadCloser, error) {
	request, err := json.Marshal(map[string]string{"sql": sql})
	if err != nil {
		return nil, err
	}
	response, err := q.send(ctx, http.MethodPost, "/query/sql?lossless=true", "application/json", bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}

func (q *querier) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(q.notes, "warning:", harmless(warning))
	}
}

func explainCallError(ctx context.Context, err error) error {
	refused, answered := errors.AsType[*apiError](err)
	shown := errors.New(harmless(err.Error()))
	switch {
	case ctx.Err() != nil:
		return errors.New("the query was cancelled")
	case errors.As(err, new(exitError)):
		return err
	case !answered || refused.Status > http.StatusInternalServerError:
		return exitError{shown, exitUnreachable}
	case refused.Status == http.StatusUnauthorized || refused.Status == http.StatusForbidden:
		return exitError{shown, exitDenied}
	}
	return shown
}
