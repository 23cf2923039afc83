package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/benchmarks/internal/report"
	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// session is the engines of one step, each with the suite's table loaded. Those that the harness starts have a folder
// for each table, so their memory and their files are that table's alone.
type session struct {
	*harness
	step
	// engines has the servers first, and then the peers. The first is the one that the others are compared with.
	engines []target.Engine
	// apis has the way to each server, as long as it is not restarted.
	apis []*target.API
	// server is the harness's own, or nil.
	server *target.Server
	// justLoaded says that the table was not there when the session began.
	justLoaded bool
}

func (h *harness) open(ctx context.Context, step step) (*session, error) {
	s := &session{harness: h, step: step}
	err := s.start(ctx)
	for _, engine := range s.engines {
		h.report.Setting[engine.Name()] = engine.Version()
		if err == nil && s.suite.Table != nil {
			if err = s.load(ctx, engine); err != nil {
				err = fmt.Errorf("loading into %s: %w", engine.Name(), err)
			}
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *session) start(ctx context.Context) error {
	for _, address := range s.addresses {
		api, err := target.NewAPI(address, os.Getenv("BENCHMARKS_AUTHORIZATION"))
		if err != nil {
			return fmt.Errorf("--address: %w", err)
		}
		s.engines, s.apis = append(s.engines, api), append(s.apis, api)
	}
	if s.suite.Table == nil {
		return nil
	}
	// An empty folder has nothing that is still being deleted, and nothing in a format that this build cannot open.
	if len(s.addresses) == 0 && s.mustLoad(target.ServerName) {
		if err := os.RemoveAll(s.folder(target.ServerName)); err != nil {
			return err
		}
	}
	return s.startOwn(ctx, s.folder)
}

// startOwn starts the engines that belong to the harness, each in its folder.
func (s *session) startOwn(ctx context.Context, folder func(engine string) string) error {
	if len(s.addresses) == 0 {
		server, err := target.StartServer(ctx, s.binary, folder(target.ServerName), s.serveFlags)
		if err != nil {
			return err
		}
		s.engines, s.apis, s.server = []target.Engine{server}, []*target.API{server.API}, server
	}
	if !s.measure.withPeers {
		return nil
	}
	for _, name := range s.peers {
		peer, err := target.StartPeer(ctx, s.python, name, folder(name))
		if err != nil {
			return err
		}
		s.engines = append(s.engines, peer)
	}
	return nil
}

func (s *session) folder(engine string) string {
	return filepath.Join(s.dir, engine, s.suite.Table.Name())
}

// mustLoad reports whether an engine's table is to be loaded even if it is there already.
func (s *session) mustLoad(engine string) bool {
	_, fresh := s.loadTimes[s.folder(engine)]
	return s.timesLoading() || s.reload && !fresh
}

func (s *session) timesLoading() bool { return s.measure.name == "load" }

func (s *session) load(ctx context.Context, engine target.Engine) error {
	table := s.suite.Table
	if !s.mustLoad(engine.Name()) && target.CheckRows(ctx, engine, table.Name(), table.Rows) == nil {
		return nil
	}
	parts := table.Parts(filepath.Join(s.dir, "csv"))
	// A server can take rows straight from the generator, but then its time would include making them.
	if _, isPeer := engine.(*target.Peer); isPeer || s.timesLoading() {
		if err := workload.Save(ctx, parts); err != nil {
			return err
		}
	}
	s.say("Loading %s into %s", table.Name(), engine.Name())
	took, err := engine.Load(ctx, table, parts)
	s.loadTimes[s.folder(engine.Name())], s.justLoaded = took, true
	return err
}

func (s *session) close() (err error) {
	for _, engine := range s.engines {
		err = errors.Join(err, engine.Close())
	}
	return err
}

// newTable starts a table of figures, of which the first plotted columns are drawn.
func (s *session) newTable(what string, plotted int, columns ...string) *report.Table {
	title := fmt.Sprintf("%s: %s", s.suite.Name, what)
	if s.suite.Table != nil {
		title = fmt.Sprintf("%s, %s rows: %s", s.suite.Name, humanize.Comma(s.suite.Table.Rows), what)
	}
	name := fmt.Sprintf("%02d-%s-%s", len(s.report.Tables)+1, s.measure.name, s.suite.Name)
	return &report.Table{Name: name, Title: title, Columns: columns, Plotted: plotted}
}

const megabyte = 1_000_000
