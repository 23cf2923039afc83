package reload

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAChangeThatHasSettledAndIsValidApplies(t *testing.T) {
	path, current := filepath.Join(t.TempDir(), "file"), ""
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("first")
	var log strings.Builder
	files, err := Open("file", slog.New(slog.NewTextHandler(&log, nil)), func(contents [][]byte) error {
		if string(contents[0]) == "bad" {
			return errors.New("it is bad")
		}
		current = string(contents[0])
		return nil
	}, path)
	if err != nil {
		t.Fatal(err)
	}
	for i, step := range []struct{ holds, want string }{
		{"sec", "first"}, {"second", "first"}, {"second", "second"},
		{"bad", "second"}, {"bad", "second"}, {"bad", "second"},
		{"", "second"}, {"", "second"},
		{"third", "second"}, {"third", "third"},
	} {
		write(step.holds)
		if step.holds == "" {
			if err := os.Remove(path); err != nil {
				t.Fatal(err)
			}
		}
		files.look()
		if current != step.want {
			t.Errorf("after look %d, at %q, %q is in force", i, step.holds, current)
		}
	}
	if strings.Count(log.String(), "level=ERROR") != 2 {
		t.Errorf("each of two failures should be logged once:\n%s", &log)
	}
	write("fourth")
	if err := files.Reload(); err != nil || current != "fourth" {
		t.Errorf("Reload leaves %q, with %v", current, err)
	}
}
