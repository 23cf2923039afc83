package diskfaults

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
	"github.com/gamaydb/gamay/internal/vfs"
)

// A trial is one pass through the scenario.
type trial struct {
	*testing.T
	dir    string
	fs     vfs.FS
	node   nodetest.Node
	backup string

	fault *fault
	// beginning is called before each step.
	beginning func(step int)
	outcome   string
}

// How a fault showed.
const (
	unnoticed = "mended unnoticed"
	inStatus  = "shown in a table's or a job's status"
	inReply   = "refused a request or a start"
)

func newTrial(t *testing.T, dir string, fsys vfs.FS) *trial {
	return &trial{T: t, dir: dir, fs: fsys, fault: &fault{}, beginning: func(int) {}, outcome: unnoticed}
}

// reported ends the fault, as an operator would who has been told of it.
func (t *trial) reported(how string) {
	t.outcome = how
	t.fault.end()
}

func (t *trial) restart() (err error) {
	if t.node.Stop != nil {
		t.node.Stop()
	}
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if t.node, err = nodetest.TryStart(t, cluster.Options{DataDir: t.dir, FS: t.fs, Logger: logger}, httpapi.Options{}); err == nil {
		t.node.HTTP = &http.Client{Transport: &http.Transport{}}
		apitest.Eventually(t, t.node.Node.Ready)
	}
	return err
}

func (t *trial) call(method, path, body string) error {
	_, err := t.request(method, path, body)
	return err
}

func (t *trial) request(method, path, body string) (string, error) {
	response, err := t.node.Send(method, path, body)
	switch {
	case err != nil || response.Status == http.StatusOK:
		return response.Body, err
	case response.Status < http.StatusInternalServerError && response.Status != http.StatusTooManyRequests:
		t.Fatalf("%s %s blames its sender: status %d: %s", method, path, response.Status, response.Body)
	}
	return "", fmt.Errorf("%s %s: status %d: %s", method, path, response.Status, response.Body)
}

// play does the steps from one on, and checks what is left at the end.
func (t *trial) play(from int) {
	for i := from; i < len(scenario); i++ {
		t.beginning(i)
		t.perform(scenario[i])
	}
	t.beginning(len(scenario))
	t.fault.end()
	t.await(scenario[len(scenario)-1].after)
	for _, table := range tables {
		t.node.AwaitBody("/tables/"+table+"/health", `"healthy":true`)
	}
	if alerts := t.node.Get("/alerts"); strings.Contains(alerts, "name") {
		t.Errorf("there are alerts: %s", alerts)
	}
}

func (t *trial) perform(s step) {
	for attempt := 1; ; attempt++ {
		err := s.do(t)
		if err == nil {
			break
		}
		if !t.fault.explains(err.Error()) || attempt > 3 {
			t.Fatalf("%s, attempt %d: %v", s.name, attempt, err)
		}
		if strings.Contains(err.Error(), "the tables are restored") { // so they must load without another request
			t.reported(inReply)
			break
		}
		if t.node.Node != nil && s.once {
			t.look(s.before)
		} else if t.node.Node != nil {
			t.look(s.before, s.after)
		}
		t.reported(inReply)
	}
	t.await(s.after, s.before)
}

// await waits for a state. On the way there may only be the others that are given, and flagged answers.
func (t *trial) await(want state, others ...state) {
	apitest.Eventually(t, func() error {
		if got := t.look(append(others, want)...); fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the tables hold %v, want %v", got, want)
		}
		return nil
	})
}

const tableDoesNotExist = 190

// look returns what the tables hold. Each must be as in one of the states, unless its answer says that it lacks rows.
func (t *trial) look(allowed ...state) state {
	got := state{}
	for _, table := range tables {
		answer, err := t.node.Ask("SELECT id FROM " + table + " ORDER BY id")
		switch {
		case err != nil:
			t.Fatal(err)
		case len(answer.Exceptions) == 0:
			got[table] = "[" + strings.NewReplacer("[", "", "]", "", ",", " ").Replace(answer.Rows()) + "]"
		case answer.Exceptions[0].ErrorCode != tableDoesNotExist:
			got[table] = fmt.Sprint(answer.Exceptions)
			continue
		}
		if !slices.ContainsFunc(allowed, func(s state) bool { return s[table] == got[table] }) {
			t.Fatalf("table %s holds %q, want it as in one of %v", table, got[table], allowed)
		}
	}
	return got
}

// expectNoLitter drops the tables, after which none of their files may be left.
func (t *trial) expectNoLitter() {
	for _, table := range tables {
		t.node.Delete("/tables/" + table + "?retention=0d")
	}
	apitest.Eventually(t, func() (err error) {
		t.node.Get("/periodictask/run?taskname=RetentionManager")
		for _, folder := range []string{"deep-store", "server/tables"} {
			root := filepath.Join(t.dir, folder)
			_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
				if path != root {
					err = fmt.Errorf("%s is left", path)
				}
				return nil
			})
		}
		return err
	})
}
