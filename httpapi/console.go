package httpapi

import (
	"github.com/gamaydb/gamay/httpapi/console"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (s *Server) consolePage(r *request) error {
	console.ServePage(r.http)
	return nil
}

func (s *Server) consoleFile(r *request) error { return r.serveConsole(r.param(0)) }

func (s *Server) consoleLibrary(r *request) error { return r.serveConsole("vendor/" + r.param(0)) }

func (r *request) serveConsole(name string) error {
	if !console.ServeFile(r.http, name) {
		return refusal.NotFound.Errorf("the console has no file %q", name)
	}
	return nil
}

// challenge says how to sign in. Browsers answer Basic with a dialog of their own, which would hide the console's.
func (r *request) challenge() string {
	if len(r.header("X-Requested-With")) > 0 {
		return `Bearer realm="Gamay"`
	}
	return `Basic realm="Gamay", charset="UTF-8"`
}
