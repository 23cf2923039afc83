package apitest

import (
	"bufio"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
)

// Quickstart runs a binary's quickstart in an empty folder, and returns once it has said where it serves.
// It must exit cleanly when it is stopped, which happens at the end of the test at the latest.
func Quickstart(t testing.TB, binary string, flags ...string) (c Client, stop func()) {
	t.Helper()
	command := exec.Command(binary, append([]string{"quickstart", "--listen", "127.0.0.1:0"}, flags...)...)
	command.Dir, command.Stderr, command.SysProcAttr = t.TempDir(), t.Output(), diesWithParent()
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait tells if it has exited already
		if err := command.Wait(); err != nil {
			t.Error("gamay quickstart: ", err)
		}
	})
	t.Cleanup(stop)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address := regexp.MustCompile(`http://[\d.:]+`).FindString(lines.Text()); address != "" {
			return Client{T: t, URL: address}, stop
		}
	}
	t.Fatal("the quickstart ended without serving")
	return c, stop
}
