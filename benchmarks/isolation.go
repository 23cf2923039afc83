package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/traffic"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

const (
	// allowedP99 is the most milliseconds that the modest user's p99 may be beside any flood.
	allowedP99 = 20
	// The modest user sends so many queries a second, over so many connections.
	modestRate, modestConnections = 200, 8
	// floodRequests are encoded beforehand, and sent in a circle.
	floodRequests = 2000
)

// isolationUsers gives both users the same rights, with a filter that passes every row, and no quota.
const isolationUsers = `
users:
  - name: portal
    jwt: {secrets: [%s]}
    tables:
      %s: {role: read, filter: "status >= :status"}
`

// measureIsolation times one user's point queries while another sends all that the server will take.
func measureIsolation(ctx context.Context, s *session) error {
	dir, err := os.MkdirTemp(s.dir, "users-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	secret, users := rand.Text()+rand.Text(), filepath.Join(dir, "users.yaml")
	if err := os.WriteFile(users, fmt.Appendf(nil, isolationUsers, secret, s.suite.Table.Name()), 0o600); err != nil {
		return err
	}
	if err := s.server.RestartWith(ctx, "--users", users); err != nil {
		return err
	}
	scans, err := workload.Builtin("scan", 0, 1, 1)
	if err != nil {
		return err
	}
	scans.Table = s.suite.Table
	points := s.suite.Named(workload.PointQuery)
	modest, err := s.connectAs("modest", secret, points, modestConnections)
	if err != nil {
		return err
	}
	defer modest.close()
	traffic.Plan{Workers: modestConnections, Duration: s.duration / 5}.Run(ctx, modest.send) // warms up

	table := s.newTable(fmt.Sprintf("%s at %d/s beside another user's flood", workload.PointQuery, modestRate), 4,
		"p50 ms", "p99 ms", "p99.9 ms", "max ms", "errors", "flood's queries/s", "flood's refusals")
	for _, flood := range []struct {
		name        string
		suite       workload.Suite
		connections int
	}{
		{"nothing", points, 0},
		{"scans", scans, s.connections}, {"scans", scans, 16 * s.connections},
		{"point queries", points, s.connections}, {"point queries", points, 16 * s.connections},
	} {
		flooder, err := s.connectAs("flooder", secret, flood.suite, flood.connections)
		if err != nil {
			return err
		}
		timed, flooded := s.runBeside(ctx, modest, flooder)
		flooder.close()
		label := fmt.Sprintf("%s on %d connections", flood.name, flood.connections)
		table.Add(label, append(percentiles(timed.Times), float64(timed.Errors), flooded.PerSecond(), float64(flooded.Errors))...)
		if timed.Errors > 0 {
			s.problem("beside %s, %d queries fail, first with: %v", label, timed.Errors, timed.FirstError)
		}
		if p99 := timed.Times.Percentile(99); p99 > allowedP99 && len(timed.Times) >= 100 {
			s.problem("beside %s, p99 is %.1f ms", label, p99)
		}
	}
	s.publish(table)
	return nil
}

// runBeside times the modest user in an open loop, while the flooder runs a closed one from before until the end.
func (s *session) runBeside(ctx context.Context, modest, flooder *caller) (timed, flooded traffic.Result) {
	lead := s.duration / 5
	var flooding sync.WaitGroup
	flooding.Go(func() {
		flooded = traffic.Plan{Workers: len(flooder.connections), Duration: lead + s.duration}.Run(ctx, flooder.send)
	})
	time.Sleep(lead)
	timed = traffic.Plan{Workers: modestConnections, Duration: s.duration, Rate: modestRate}.Run(ctx, modest.send)
	flooding.Wait()
	return timed, flooded
}

// caller is the subject of a token, with their connections and queries.
type caller struct {
	connections []*target.Connection
	requests    [][]byte
}

func (s *session) connectAs(subject, secret string, suite workload.Suite, connections int) (*caller, error) {
	claims := jwt.MapClaims{"sub": subject, "status": 0, "exp": time.Now().Add(24 * time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		return nil, err
	}
	api, c := s.server.As("Bearer "+token), new(caller)
	for i := range floodRequests {
		c.requests = append(c.requests, api.EncodeQuery(suite.SQL(suite.Queries[i%len(suite.Queries)], i)))
	}
	for range connections {
		connection, err := api.Connect()
		if err != nil {
			c.close()
			return nil, err
		}
		c.connections = append(c.connections, connection)
	}
	return c, nil
}

func (c *caller) send(request traffic.Request) error {
	_, err := c.connections[request.Worker].Send(c.requests[request.Number%floodRequests])
	return err
}

func (c *caller) close() {
	for _, connection := range c.connections {
		connection.Close()
	}
}
