package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/sql"
)

// shortAnswer returns the rows of a statement that has few.
func (c *client) shortAnswer(ctx context.Context, text string) ([][]any, error) {
	var body json.RawMessage
	if err := c.callJSON(ctx, http.MethodPost, "/query/sql", map[string]string{"sql": text}, &body); err != nil {
		return nil, err
	}
	var summary queryReply
	var table struct{ ResultTable struct{ Rows [][]any } }
	if err := cmp.Or(json.Unmarshal(body, &summary), json.Unmarshal(body, &table)); err != nil {
		return nil, fmt.Errorf("the server's reply: %w", err)
	}
	if err := summary.failure(); err != nil {
		return nil, exitError{err, exitFailed}
	}
	return table.ResultTable.Rows, nil
}

var (
	asksForNames     = regexp.MustCompile(`(?i)^\s*(SHOW\s+TABLES|DESC(RIBE)?\s+[^;]+)\s*;?\s*$`)
	asksForStatement = regexp.MustCompile(`(?i)^\s*SHOW\s+CREATE\s`)
)

// list prints names, the types and names of columns, or a statement, as plain lines.
func (q *querier) list(ctx context.Context, text string) error {
	rows, err := q.shortAnswer(ctx, text)
	if err != nil {
		return explainCallError(ctx, err)
	}
	for _, row := range rows {
		switch {
		case len(row) > 1:
			fmt.Fprintf(q.out, "%-13s %s\n", harmless(fmt.Sprint(row[1])), harmless(fmt.Sprint(row[0])))
		case len(row) == 1:
			for line := range strings.SplitSeq(fmt.Sprint(row[0]), "\n") {
				fmt.Fprintln(q.out, harmless(line))
			}
		}
	}
	return nil
}

// quotedOrSemicolon matches a semicolon, and whatever may hold one that ends no statement. What is left open runs to the end.
var quotedOrSemicolon = regexp.MustCompile("(?s)`[^`]*`?|" + `'[^']*'?|"[^"]*"?|--[^\n]*|/\*.*?(?:\*/|$)|;`)

// splitScript cuts a script into statements, each with the SETs right before it.
func splitScript(text string) (statements []string) {
	start := 0
	for _, match := range quotedOrSemicolon.FindAllStringIndex(text, -1) {
		if text[match[0]] == ';' && holdsStatement(text[start:match[1]]) {
			statements, start = append(statements, text[start:match[1]]), match[1]
		}
	}
	if strings.Trim(oneLine(text[start:]), "; ") != "" {
		statements = append(statements, text[start:])
	}
	return statements
}

func holdsStatement(text string) bool {
	bare := strings.TrimLeft(quotedOrBlank.ReplaceAllString(text, " "), "; ")
	return bare != "" && !onlyOptions.MatchString(strings.TrimRight(bare, "; ")+";")
}

// runScript runs statements in order, and stops at the first that fails.
func (q *querier) runScript(ctx context.Context, text string) error {
	statements := splitScript(text)
	if len(statements) < 2 || !slices.ContainsFunc(statements, sql.IsCommand) {
		return q.runOne(ctx, text)
	}
	for i, statement := range statements {
		if err := q.runOne(ctx, statement); err != nil {
			return fmt.Errorf("statement %d of %d: %w", i+1, len(statements), err)
		}
	}
	return nil
}

func (q *querier) runOne(ctx context.Context, text string) error {
	if asksForNames.MatchString(text) || q.format == "table" && asksForStatement.MatchString(text) {
		return q.list(ctx, text)
	}
	return q.run(ctx, text)
}
