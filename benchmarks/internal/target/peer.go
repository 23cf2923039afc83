package target

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

//go:embed peer.py
var driver string

// Peer is DuckDB or ClickHouse inside a Python process, which times each statement itself. It is for one goroutine.
type Peer struct {
	dialect
	name, python, dir, version string

	process  *exec.Cmd
	requests io.WriteCloser
	pipe     *os.File
	replies  *json.Decoder
	stderr   bytes.Buffer
}

// PeerNames lists the peers that can be driven.
var PeerNames = []string{"duckdb", "clickhouse"}

// PeerInstalled reports whether a Python has the peer's package.
func PeerInstalled(ctx context.Context, python, name string) bool {
	const find = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"
	return exec.CommandContext(ctx, python, "-c", find, dialects[name].module).Run() == nil
}

// StartPeer starts one of PeerNames on a folder that outlasts it.
func StartPeer(ctx context.Context, python, name, dir string) (*Peer, error) {
	p := &Peer{dialect: dialects[name], name: name, python: python, dir: dir}
	return p, p.start(ctx)
}

func (p *Peer) Name() string { return p.name }

func (p *Peer) Version() string { return p.version }

func (p *Peer) start(ctx context.Context) error {
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, p.python, "-c", driver, p.name, p.dir)
	process.ExtraFiles, process.Stderr, process.SysProcAttr = []*os.File{childEnd}, &p.stderr, childAttributes()
	if p.requests, err = process.StdinPipe(); err == nil {
		err = process.Start()
	}
	childEnd.Close()
	if err != nil {
		return errors.Join(err, pipe.Close())
	}
	p.process, p.pipe, p.replies = process, pipe, json.NewDecoder(pipe)
	reply, err := p.run("SELECT version()")
	if err != nil {
		return errors.Join(err, p.Close())
	}
	p.version = fmt.Sprint(reply.Rows[0][0])
	return nil
}

// run runs statements in the peer's own dialect. It returns the last one's rows, and the time of all.
func (p *Peer) run(statements ...string) (Reply, error) {
	var all Reply
	for _, sql := range statements {
		var reply struct {
			Reply
			Error string
		}
		if json.NewEncoder(p.requests).Encode(sql) != nil || p.replies.Decode(&reply) != nil {
			return all, errors.Join(errors.New("its process has ended"), p.Close())
		}
		if reply.Error != "" {
			return all, fmt.Errorf("%.400s", reply.Error)
		}
		all = Reply{Rows: reply.Rows, Took: all.Took + reply.Took}
	}
	return all, nil
}

func (p *Peer) Query(_ context.Context, sql string) (Reply, error) { return p.run(p.translate(sql)) }

// Load needs the parts to have been saved. It starts from an empty folder, so that no freed space counts in the size.
func (p *Peer) Load(ctx context.Context, table *workload.Table, parts []workload.Part) (time.Duration, error) {
	if err := errors.Join(p.Close(), os.RemoveAll(p.dir)); err != nil {
		return 0, err
	}
	if err := p.start(ctx); err != nil {
		return 0, err
	}
	loaded, err := p.run(p.load(table, filepath.Join(filepath.Dir(parts[0].Path), "*.csv"))...)
	if err == nil && p.settle != "" {
		_, err = p.run(fmt.Sprintf(p.settle, table.Name()))
	}
	if err != nil {
		return 0, err
	}
	return loaded.Took, CheckRows(ctx, p, table.Name(), table.Rows)
}

func (p *Peer) Size(ctx context.Context, _ *workload.Table) (int64, error) {
	return Count(ctx, p, p.size)
}

func (p *Peer) RestartCold(ctx context.Context) error {
	if err := errors.Join(p.Close(), evict(p.dir)); err != nil {
		return err
	}
	return p.start(ctx)
}

func (p *Peer) Close() error {
	if p.process == nil {
		return nil
	}
	p.requests.Close()
	err := p.process.Wait()
	p.pipe.Close()
	p.process = nil
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", p.name, err, p.stderr.Bytes()[max(0, p.stderr.Len()-1000):])
	}
	return nil
}
