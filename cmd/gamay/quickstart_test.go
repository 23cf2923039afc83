package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/cmd/gamay/internal/demo"
	"github.com/gamaydb/gamay/internal/apitest"
)

// runQuickstart returns once the quickstart has said where it serves.
func runQuickstart(t *testing.T, dir string) (c apitest.Client, stop func()) {
	command := exec.CommandContext(t.Context(), apitest.Binary(t), "quickstart", "--data-dir", dir, "--listen", "127.0.0.1:0", "--history", "2h")
	command.Stderr = t.Output()
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		if err := command.Wait(); err != nil {
			t.Error(err)
		}
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address := regexp.MustCompile(`http://[\d.:]+`).FindString(lines.Text()); address != "" {
			return apitest.Client{T: t, URL: address}, stop
		}
	}
	t.Fatal("the quickstart ended without serving: ", command.Wait())
	return c, stop
}

func TestQuickstartHoldsEachRowOnceAcrossHistoryFeedAndRestart(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		c, stop := runQuickstart(t, dir)
		const summary = "SELECT COUNT(*), MIN(ts), MAX(ts) FROM inferences"
		before := c.Query(summary).Rows()
		var now apitest.Answer
		apitest.Eventually(t, func() error {
			if now = c.Query(summary); now.Rows() == before {
				return fmt.Errorf("no row arrives after %s", before)
			}
			return nil
		})
		// Rows of one millisecond may become visible one by one, so the count stops short of the latest second.
		got := apitest.Decode[[][]float64](t, now.Rows())[0]
		first, last, want := int64(got[1])/1000, int64(got[2])/1000, 0
		for second := first; second < last; second++ {
			want += bytes.Count(demo.AppendSecond(nil, second), []byte{'\n'})
		}
		c.ExpectRows(fmt.Sprint("SELECT COUNT(*) FROM inferences WHERE ts < ", last*1000), fmt.Sprintf("[[%d]]", want))
		for _, example := range demo.Examples {
			if answer := c.Query(example.SQL); answer.Rows() == "[]" || len(answer.Warnings) > 0 {
				t.Errorf("%s gives %s with the warnings %q", example.Title, answer.Rows(), answer.Warnings)
			}
		}
		stop()
	}
}
