package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/benchmarks/internal/report"
	"github.com/gamaydb/gamay/benchmarks/internal/target"
)

// allowedRatio is how far a peak may lie above the limit.
const allowedRatio = 1.25

// measurePressure runs each load on a server of its own, and then a mix of them in a cgroup.
func measurePressure(ctx context.Context, s *session) error {
	for _, name := range s.loads {
		if name != "mix" && !slices.ContainsFunc(loads, func(l load) bool { return l.name == name }) {
			return fmt.Errorf("there is no load %q: --help lists them", name)
		}
	}
	table := s.newTable("peak memory, MB", 3, "limit", "anonymous", "resident", "anonymous / limit", "seconds", "requests", "sent again")
	table.Note("anonymous: sampled every %v. resident: the kernel's own peak, which also has the pages of the program and of mapped files.",
		sampleEvery)
	err := os.MkdirAll(s.dir, 0o755)
	for _, l := range append(slices.Clone(loads), load{name: "mix", prepare: prepareAll, run: (*pressure).mix}) {
		if err == nil && (s.loads == nil || slices.Contains(s.loads, l.name)) {
			s.say("Running %s", l.name)
			err = s.press(ctx, l, table)
		}
	}
	s.publish(table)
	return err
}

func (s *session) press(ctx context.Context, l load, table *report.Table) (err error) {
	dir, err := os.MkdirTemp(s.dir, "pressure-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	limit := int64(s.memoryLimit) / cmp.Or(l.limitDivisor, 1)
	server, err := target.StartServer(ctx, s.binary, dir, append([]string{"--memory-limit", strconv.FormatInt(limit, 10)}, s.serveFlags...))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	p := newPressure(s, server)
	if err := l.prepare(p, ctx); err != nil {
		return err
	}
	if l.name == "mix" || s.confine {
		cgroup, refused := target.NewCgroup(s.cgroup, limit)
		if refused != nil {
			return refused
		}
		defer func() { err = errors.Join(err, server.Close(), cgroup.Close()) }()
		err = server.RestartWithin(ctx, cgroup)
	} else {
		err = server.Restart(ctx) // so that the peak is the load's own
	}
	if err != nil {
		return err
	}
	began := time.Now()
	peak, err := watchMemory(server, func() error {
		if err := l.run(p, ctx); err != nil {
			return err
		}
		return p.checkRows(ctx)
	})
	ratio := peak.Anonymous / float64(limit)
	table.Add(l.name, float64(limit)/megabyte, peak.Anonymous/megabyte, peak.PeakResident/megabyte, ratio,
		time.Since(began).Seconds(), float64(p.answered.Load()), float64(p.refused.Load()))
	if ratio > allowedRatio {
		s.problem("%s takes %.2f times the limit", l.name, ratio)
	}
	return err
}

const sampleEvery = 5 * time.Millisecond

// watchMemory returns the most that the server held while work ran.
func watchMemory(server *target.Server, work func() error) (peak target.Memory, _ error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for samples := time.Tick(sampleEvery); ; {
		now, _ := server.ProcessMemory() // if the server has ended, the work fails
		if now.Anonymous > 0 {
			peak.Anonymous, peak.PeakResident = max(peak.Anonymous, now.Anonymous), now.PeakResident
		}
		select {
		case err := <-done:
			return peak, err
		case <-samples:
		}
	}
}

func prepareAll(p *pressure, ctx context.Context) error {
	for _, l := range loads {
		if err := l.prepare(p, ctx); err != nil {
			return err
		}
	}
	return nil
}

// mix runs rounds until the time is up. In each, all loads start together, at their full size but for the keys, of
// which each round adds a quarter. Between rounds the server rests.
func (p *pressure) mix(ctx context.Context) error {
	const rest = 15 * time.Second
	p.keysAtOnce = p.keyTable.Rows / 4
	for end := time.Now().Add(p.mixFor); ; {
		round, running := errgroup.WithContext(ctx)
		for _, l := range loads {
			round.Go(func() error { return l.run(p, running) })
		}
		if err := round.Wait(); err != nil {
			return err
		}
		p.say("  %d requests answered, %d sent again", p.answered.Load(), p.refused.Load())
		if time.Now().After(end) {
			return nil
		}
		time.Sleep(min(rest, time.Until(end)))
	}
}
