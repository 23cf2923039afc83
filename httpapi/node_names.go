package httpapi

import (
	"bytes"
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/httpapi/report"
	"github.com/gamaydb/gamay/internal/secret"
)

// A node's name holds its address. A user without a server-wide role sees node-1, node-2 and so on in their place, and
// is told of one broker only: the address that they have called.

func (r *request) seesNodes() bool { return r.user != nil && r.user.MayEverywhere(auth.Read) }

// nodeAliases replaces the names and addresses of the nodes of one view.
type nodeAliases struct {
	view *meta.View
	*strings.Replacer
}

func newNodeAliases(view *meta.View) *nodeAliases {
	aliases := map[string]string{}
	for i, id := range report.New(view, nil, nil).InstanceNames() {
		alias := "node-" + strconv.Itoa(i+1)
		aliases[id] = alias
		if running := view.Instance(id); running != nil {
			aliases[running.Address()] = alias
		}
	}
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(aliases), func(a, b string) int { return len(b) - len(a) }) {
		for _, digit := range "0123456789" { // a port that only starts like a node's stays
			pairs = append(pairs, name+string(digit), name+string(digit))
		}
		pairs = append(pairs, name, aliases[name])
	}
	return &nodeAliases{view, strings.NewReplacer(pairs...)}
}

func (s *Server) nodeAliases() *strings.Replacer {
	view, aliases := s.parts.View(), s.aliases.Load()
	if aliases == nil || aliases.view != view {
		aliases = newNodeAliases(view)
		s.aliases.Store(aliases)
	}
	return aliases.Replacer
}

// socketAddress matches the addresses in the network's own errors, which need not be spelled as any node's is.
var socketAddress = regexp.MustCompile(`\btcp[46]? \S+:\d+(->\S+)?:|\blookup \S+( on \S+:\d+)?: `)

func withoutSockets(text string) string {
	return socketAddress.ReplaceAllStringFunc(text, func(match string) string {
		word, _, _ := strings.Cut(match, " ")
		return word + match[strings.LastIndexByte(match, ':'):]
	})
}

// shownText returns an error or a remark without secrets, and without what the caller may not know of the nodes.
func (s *Server) shownText(r *request, text string) string {
	text = secret.InText(text)
	if r.user == nil || r.seesNodes() {
		return text
	}
	return s.nodeAliases().Replace(withoutSockets(text))
}

// maskReply applies to the JSON of every route, so that a new one need not think of it.
func (s *Server) maskReply(r *request) {
	response := &r.http.Response
	if r.user == nil || r.seesNodes() || r.verbatim || response.IsBodyStream() {
		return
	}
	if bytes.HasPrefix(response.Header.ContentType(), []byte("application/json")) {
		response.SetBodyString(s.nodeAliases().Replace(string(response.Body())))
	}
}

// calledHost returns the Host header as the client sent it, to this node or to one that forwarded the request.
func (r *request) calledHost() string {
	return cmp.Or(string(r.header(headerForwarded)), string(r.http.Request.Header.Host()), "localhost")
}

// ownAddress returns where the caller is to reach this broker. Every node passes on what it cannot answer.
func (s *Server) ownAddress(r *request) (host string, port int) {
	if r.seesNodes() {
		return s.parts.Self.Host, s.parts.Self.Port
	}
	host, digits, err := net.SplitHostPort(r.calledHost())
	if err == nil {
		port, _ = strconv.Atoi(digits)
		return host, port
	}
	port = 80
	if s.options.TLS != nil {
		port = 443
	}
	return strings.Trim(r.calledHost(), "[]"), port
}

// brokerReport is for the routes by which clients find brokers.
func (s *Server) brokerReport(r *request) report.Report {
	seen := s.listing(r)
	if r.seesNodes() {
		return seen
	}
	r.verbatim = true
	return seen.WithOnlyBroker(s.ownAddress(r))
}
