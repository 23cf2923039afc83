package httpapi

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/httpapi/report"
	"github.com/gamaydb/gamay/internal/refusal"
)

// admit decides whether a request may reach its handler, and notes who sent it.
func (s *Server) admit(r *request) error {
	if r.route.scope == betweenNodes {
		return s.parts.Admit(r.header)
	}
	if err := s.checkHost(r); err != nil || r.route.scope == public {
		return err
	}
	if err := r.checkOrigin(); err != nil {
		return err
	}
	if err := s.identify(r); err != nil {
		return err
	}
	switch role := r.route.needs; r.route.scope {
	case onPathTable:
		r.table = r.tableCalled(r.param(0))
		return r.orFault(r.allow(role, r.table.Raw))
	case onServer:
		return r.allowEverywhere(role)
	default:
		return r.allowSomewhere(role)
	}
}

func (s *Server) identify(r *request) (err error) {
	if !s.hasUsers() {
		r.user = auth.Anyone
		return nil
	}
	if r.user, err = s.users.Load().Identify(r.header("Authorization")); err != nil {
		r.http.Response.Header.Set("WWW-Authenticate", r.challenge())
		return refusal.Unauthenticated.Wrap(err)
	}
	return nil
}

// mayRead reports whether the caller may see all of a table.
func (r *request) mayRead(table string) bool { return r.user.May(auth.Read, table) }

// asCaller holds a query to the caller's quota and policies, and returns which tables it may name, or nil for all.
func (s *Server) asCaller(r *request, query *engine.Request) (allowed func(table string) bool) {
	query.Caller, query.User = r.caller(), r.user.Queries()
	if r.user.MayEverywhere(auth.Read) {
		return nil
	}
	query.NodeAliases = s.nodeAliases()
	return func(table string) bool { return r.user.May(auth.Limited, table) }
}

// listing is report for a list of names, which also has the tables that the caller sees only a part of.
func (s *Server) listing(r *request) report.Report {
	return report.New(s.parts.View(), s.parts.Node, func(table string) bool { return r.user.May(auth.Limited, table) })
}

// report describes the cluster as far as the caller may see it.
func (s *Server) report(r *request) report.Report {
	return report.New(s.parts.View(), s.parts.Node, r.mayRead)
}

func (r *request) allow(role auth.Role, table string) error {
	if role > auth.Read {
		r.trail.noteTable(table)
	}
	switch {
	case r.user.May(role, table):
		return nil
	case r.user.Policy(table) != nil:
		return refusal.Forbidden.Errorf("user %s sees only a part of table %s, and may only query it", r.user.Name, table)
	}
	return refusal.Forbidden.Errorf("user %s lacks the %s role on table %s", r.user.Name, max(role, auth.Read), table)
}

func (r *request) allowSomewhere(role auth.Role) error {
	switch {
	case r.user.MaySomewhere(role):
		return nil
	case role == auth.Read && r.user.MaySomewhere(auth.Limited):
		return refusal.Forbidden.Errorf("user %s sees only parts of tables, and may only query them", r.user.Name)
	}
	return refusal.Forbidden.Errorf("user %s lacks the %s role", r.user.Name, max(role, auth.Read))
}

func (r *request) allowEverywhere(role auth.Role) error {
	if !r.user.MayEverywhere(role) {
		return refusal.Forbidden.Errorf("user %s lacks the server-wide %s role", r.user.Name, role)
	}
	return nil
}

// checkHost stops a page that has made its own name resolve to this machine, and so counts as same-origin.
// With auth on, that gains it nothing: the browser holds no credentials for that name.
func (s *Server) checkHost(r *request) error {
	if host := r.http.Request.Header.Host(); !s.hasUsers() && !s.knowsHost(host) {
		return refusal.Forbidden.Errorf("host %q is not a name of this server: add it with --allow-host", host)
	}
	return nil
}

// checkOrigin keeps another site's page from driving this server through its visitor's browser.
// It applies to GET too, since some of Pinot's GET routes start work.
func (r *request) checkOrigin() error {
	switch string(r.header("Sec-Fetch-Site")) {
	case "same-origin", "none":
		return nil
	case "":
		origin := r.header("Origin")
		_, originHost, _ := bytes.Cut(origin, []byte("://"))
		if len(origin) == 0 || bytes.EqualFold(originHost, r.http.Request.Header.Host()) {
			return nil
		}
	}
	return refusal.Forbidden.Errorf("requests from another site's page are refused")
}

// knowsHost reports whether a Host header is an address, or a name that no stranger controls.
func (s *Server) knowsHost(header []byte) bool {
	if port := bytes.LastIndexByte(header, ':'); port > bytes.LastIndexByte(header, ']') {
		header = header[:port]
	}
	host := string(bytes.Trim(header, "[]"))
	if host == "" || strings.EqualFold(host, "localhost") {
		return true
	}
	if slices.ContainsFunc(s.options.Hosts, func(known string) bool { return strings.EqualFold(known, host) }) {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}
