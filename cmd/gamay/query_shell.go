package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/gamaydb/gamay/internal/ddl"
)

const shellHelp = `End a query with ; to run it. Up and Down go through the history, and Ctrl-C cancels.
  \d         list the tables, as does SHOW TABLES;
  \d TABLE   list a table's columns, as does DESCRIBE TABLE;
  \f FORMAT  print as table, csv, json or jsonl
  \q         quit, as does Ctrl-D
`

func (q *querier) shell(ctx context.Context, in *os.File) error {
	if err := q.call(ctx, http.MethodGet, "/tables", "", nil, nil); err != nil {
		return explainCallError(ctx, err)
	}
	signal.Reset(os.Interrupt, syscall.SIGTERM) // from here on, Ctrl-C ends a query and not the program
	fmt.Fprintf(q.notes, "Connected to %s. End a query with ; or type \\? for help.\n", q.url)
	editor := newLineEditor(in, q.notes, openHistory())
	for {
		entry, err := editor.read()
		if errors.Is(err, io.EOF) || isQuit.MatchString(entry) {
			return nil
		}
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
		if err := q.obey(ctx, entry); err != nil {
			fmt.Fprintln(q.notes, "error:", err)
		}
		stop()
		fmt.Fprintln(q.notes)
	}
}

var isQuit = regexp.MustCompile(`(?i)^\s*(\\q|quit|exit)\s*;?\s*$`)

// namesPlainly matches a DESCRIBE whose name may lack the quotes that it needs.
var namesPlainly = regexp.MustCompile(`(?i)^\s*DESC(?:RIBE)?\s+([^\s".;]+)\s*;?\s*$`)

// obey runs SQL, or one of the commands that the server does not know.
func (q *querier) obey(ctx context.Context, entry string) error {
	if asked := namesPlainly.FindStringSubmatch(entry); asked != nil {
		entry = `\d ` + asked[1]
	}
	command, argument, _ := strings.Cut(strings.Trim(entry, " ;\n"), " ")
	switch argument = strings.TrimSpace(argument); {
	case command == `\d` && argument == "":
		return q.list(ctx, "SHOW TABLES")
	case command == `\d`:
		return q.list(ctx, "DESCRIBE "+ddl.Name(strings.Trim(argument, `"`)))
	case command == `\f`:
		return q.setFormat(argument)
	case strings.HasPrefix(command, `\`):
		_, err := fmt.Fprint(q.notes, shellHelp)
		return err
	}
	return q.runScript(ctx, entry)
}

// lineEditor reads entries from a terminal.
type lineEditor struct {
	keys     *keyboard
	terminal *term.Terminal
	history  *history
}

func newLineEditor(in *os.File, echo io.Writer, h *history) *lineEditor {
	keys := &keyboard{file: in}
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, echo}, "")
	terminal.History = h
	return &lineEditor{keys, terminal, h}
}

// read returns the next command or whole query.
func (e *lineEditor) read() (entry string, err error) {
	fd := int(e.keys.file.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(fd, cooked)) }()
	for !isComplete(entry) {
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = e.terminal.SetSize(width, height) // a failure to write shows in ReadLine too
		}
		e.terminal.SetPrompt("   ... ")
		if entry == "" {
			e.terminal.SetPrompt("gamay> ")
		}
		line, err := e.terminal.ReadLine()
		if err != nil {
			return "", err
		}
		entry += line + "\n"
		if e.keys.cancelled || strings.TrimSpace(entry) == "" {
			entry, e.keys.cancelled = "", false
		}
	}
	e.history.remember(oneLine(entry))
	return entry, nil
}

// keyboard hands over one key at a time, with two changed: the terminal package takes Ctrl-C for the end of input,
// and drops the tabs of pasted text.
type keyboard struct {
	file      *os.File
	cancelled bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	const ctrlC = 3
	n, err := k.file.Read(p[:1])
	if n == 1 && p[0] == ctrlC {
		p[0], k.cancelled = '\r', true
	} else if n == 1 && p[0] == '\t' {
		p[0] = ' '
	}
	return n, err
}

var (
	// quotedOrBlank matches a string, a quoted name, or a run of comments and spaces. What is left open runs to the end.
	quotedOrBlank = regexp.MustCompile(`(?s)'[^']*'?|"[^"]*"?|(?:--[^\n]*|/\*.*?(?:\*/|$)|\s)+`)
	onlyOptions   = regexp.MustCompile(`(?i)^( *SET\b[^;]*;)+$`)
)

// oneLine drops comments, and line breaks outside quotes.
func oneLine(entry string) string {
	return strings.TrimSpace(quotedOrBlank.ReplaceAllStringFunc(entry, func(match string) string {
		if match[0] == '\'' || match[0] == '"' {
			return match
		}
		return " "
	}))
}

// isComplete reports whether entry is a command, or SQL that ends in a semicolon. A SET waits for its query.
func isComplete(entry string) bool {
	bare := strings.TrimSpace(quotedOrBlank.ReplaceAllString(entry, " "))
	return strings.HasPrefix(bare, `\`) || isQuit.MatchString(entry) || strings.HasSuffix(bare, ";") && !onlyOptions.MatchString(bare)
}
