package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxHistory = 1000

// history holds the shell's entries, oldest first, and keeps them in ~/.gamay_history.
// Where that cannot be read or written, they last as long as the shell.
type history struct {
	path    string
	entries []string
}

func openHistory() *history {
	home, err := os.UserHomeDir()
	if err != nil {
		return &history{}
	}
	h := &history{path: filepath.Join(home, ".gamay_history")}
	text, _ := os.ReadFile(h.path)
	h.entries = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if len(h.entries) > 2*maxHistory {
		h.entries = slices.Clone(h.entries[len(h.entries)-maxHistory:])
		_ = os.WriteFile(h.path, []byte(strings.Join(h.entries, "\n")+"\n"), 0o600)
	}
	return h
}

// remember appends, so that several shells can share the file. It skips a repeat, and what one line cannot hold.
func (h *history) remember(entry string) {
	if harmless(entry) != entry || h.Len() > 0 && h.At(0) == entry {
		return
	}
	h.entries = append(h.entries, entry)
	if file, err := os.OpenFile(h.path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
		_, _ = file.WriteString(entry + "\n")
		_ = file.Close()
	}
}

// Add is called by the terminal for each line. It does nothing, since an entry may span several.
func (h *history) Add(string) {}

func (h *history) Len() int { return len(h.entries) }

func (h *history) At(age int) string { return h.entries[len(h.entries)-1-age] }
