package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (user, program *os.File) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	check(err)
	t.Cleanup(func() { user.Close() })
	check(unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	check(err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	return user, program
}

// typeIntoShell enters each step's keys at a fresh prompt, and waits for its text.
func typeIntoShell(t *testing.T, url, home string, steps [][2]string) {
	user, program := openTerminal(t)
	shell := exec.CommandContext(t.Context(), apitest.Binary(t), "query", "--url", url)
	shell.Stdin, shell.Stdout, shell.Stderr, shell.Env = program, program, program, []string{"HOME=" + home}
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	program.Close()
	for _, step := range append([][2]string{{"", "Connected"}}, steps...) {
		fmt.Fprint(user, step[0])
		for screen := ""; !strings.HasSuffix(screen, "gamay> ") || !strings.Contains(screen, step[1]); {
			var next [1]byte
			if _, err := io.ReadFull(user, next[:]); err != nil {
				t.Fatalf("after %q the screen shows %q, want %q: %v", step[0], screen, step[1], err)
			}
			screen += string(next[:])
		}
	}
	fmt.Fprint(user, "\x04")
	if err := shell.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestShellEditsRunsAndRemembersQueries(t *testing.T) {
	server, home := apitest.Serve(t), t.TempDir()
	typeIntoShell(t, server.URL, home, [][2]string{
		{"SELECT nonsense\r\x03", "..."},
		{"SELEC 1;\r", "error: SQLParsingError"},
		{"\\d nowhere\r", "there is no table nowhere"},
		{"SELECT\tupper('a') -- one\rAS letter;\r", "──────\r\nA\r\n"},
	})
	typeIntoShell(t, server.URL, home, [][2]string{{"\\f json\r", "json"}, {"\x1b[A\x1b[A\r", `[{"letter":"A"}]`}})
	if info, err := os.Stat(filepath.Join(home, ".gamay_history")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history file is %v, with error %v", info, err)
	}
}
