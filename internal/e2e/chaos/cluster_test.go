//go:build integration

package chaos

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
	"github.com/gamaydb/gamay/internal/testkit/s3test"
	"github.com/gamaydb/gamay/internal/testkit/zktest"
)

const (
	partitions     = 3
	replication    = 2
	segmentRows    = 300
	sessionTimeout = 3 * time.Second
	// maxStaleness is how old an answer without exceptions may be.
	maxStaleness = 5 * time.Second
)

// cluster is two controllers, which are brokers too, and three servers, with a table that reads a Kafka topic.
type cluster struct {
	testing.TB
	zooKeeper            *zktest.Server
	deepStore            *linktest.Link
	bucket               string
	topic                *kafkatest.Topic
	controllers, servers []*apitest.Process
	links                map[*apitest.Process]links
	// produced is how many rows each partition of the topic has.
	produced  atomic.Int64
	producing sync.Mutex
	// backedUp says that backups have forced commits.
	backedUp bool
	// recoveryLimit is how long after a fault has healed every query must be complete again.
	recoveryLimit time.Duration
}

// links are a node's own ways to the services.
type links struct{ zooKeeper, kafka *linktest.Link }

// kafkaVariable names the broker in table configs, so that each node can have its own link to it.
const kafkaVariable = "KAFKA_BROKER"

func streamSettings(topic *kafkatest.Topic, rows int) map[string]string {
	return topic.Settings("stream.kafka.broker.list=${"+kafkaVariable+"}", fmt.Sprint("realtime.segment.flush.threshold.segment.rows=", rows))
}

// serveAlone starts a lone node that can read the cluster's topics.
func serveAlone(t testing.TB) *apitest.Process {
	p := apitest.NewProcess(t, "--expose-env", kafkaVariable)
	p.Env = append(p.Env, kafkaVariable+"="+testkit.Kafka(t))
	p.Start()
	p.AwaitHealthy()
	return p
}

func startCluster(t testing.TB, serverFlags ...string) *cluster {
	c := &cluster{TB: t, zooKeeper: zktest.Start(t), topic: kafkatest.NewTopic(t, testkit.Kafka(t), partitions)}
	c.links, c.bucket, c.recoveryLimit = map[*apitest.Process]links{}, s3test.NewBucket(t), 30*time.Second
	c.deepStore = linktest.New(t, strings.TrimPrefix(testkit.S3(t), "http://"))
	shared := []string{"--expose-env", kafkaVariable, "--session-timeout", sessionTimeout.String(),
		"--pprof", "--deep-store", "s3://" + c.bucket + "/gamay"}
	start := func(flags ...string) *apitest.Process {
		own := links{linktest.New(t, c.zooKeeper.Address), kafkatest.Link(t, testkit.Kafka(t))}
		p := apitest.NewProcess(t, slices.Concat(shared, []string{"--zookeeper", own.zooKeeper.Address() + "/gamay"}, flags)...)
		p.Env = append(p.Env, kafkaVariable+"="+own.kafka.Address())
		c.links[p] = own
		p.HTTP = &http.Client{Timeout: time.Minute}
		for name, value := range s3test.Variables("http://" + c.deepStore.Address()) {
			p.Env = append(p.Env, name+"="+value)
		}
		p.Start()
		p.AwaitHealthy()
		return p
	}
	for range 2 {
		c.controllers = append(c.controllers, start("--roles", "controller,broker"))
	}
	for range 3 {
		c.servers = append(c.servers, start(append([]string{"--roles", "server"}, serverFlags...)...))
		c.controllers[0].AwaitBody("/instances", id(c.servers[len(c.servers)-1]))
	}
	// The second controller is not the leader, and forwards.
	c.controllers[1].CreateTable(schema, realtimeConfig(replication, streamSettings(c.topic, segmentRows)))
	return c
}

// id returns how a node's name ends.
func id(p *apitest.Process) string { return strings.Replace(p.Address, ":", "_", 1) }

func (c *cluster) leader() (leader, other *apitest.Process) {
	if strings.Contains(c.controllers[0].Get("/cluster/info"), id(c.controllers[0])+`"`) {
		return c.controllers[0], c.controllers[1]
	}
	return c.controllers[1], c.controllers[0]
}

// produce adds n rows to each partition.
func (c *cluster) produce(n int) {
	c.producing.Lock()
	defer c.producing.Unlock()
	for partition := range partitions {
		c.topic.Produce(partition, rows(partition, int(c.produced.Load()), n)...)
	}
	c.produced.Add(int64(n))
}

// repeat calls do at an interval, until stop is called or the test ends.
func (c *cluster) repeat(interval time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(c.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(interval) {
			do()
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.Cleanup(stop)
	return stop
}

// complete returns nil if a broker answers in full, with at least so many rows in each partition.
func (c *cluster) complete(broker *apitest.Process, atLeast int) error {
	got := takeCensus(broker.Client)
	if got.wrong != nil {
		c.Errorf("%s gave a wrong answer: %v", broker.Address, got.wrong)
	}
	for partition := range partitions {
		if got.flagged == nil && got.counts[partition] < atLeast {
			return fmt.Errorf("%s counts %v rows, want %d in each partition", broker.Address, got.counts, atLeast)
		}
	}
	return got.flagged
}

// awaitRows waits until both brokers answer with all that has been produced so far.
func (c *cluster) awaitRows() {
	c.Helper()
	want := int(c.produced.Load())
	for _, broker := range c.controllers {
		apitest.Eventually(c, func() error { return c.complete(broker, want) })
	}
}

// expectAtRest waits until the table is as if nothing had gone wrong.
func (c *cluster) expectAtRest() {
	c.Helper()
	c.awaitRows()
	apitest.Eventually(c, func() error {
		all := segments(c, c.controllers[0].Client)
		want, err := c.expectedSegments(all)
		if err != nil {
			return err
		}
		states := apitest.Decode[map[string]map[string]map[string]string](c, c.controllers[0].Get("/tables/events/externalview"))["REALTIME"]
		var files []map[string]string
		for _, server := range c.servers {
			files = append(files, filesUnder(c, server.Dir))
		}
		for name, s := range all {
			if err := c.checkSegment(name, s, want[name], states[name], files); err != nil {
				return fmt.Errorf("segment %s, %+v: %w", name, s, err)
			}
		}
		return nil
	})
	for _, broker := range c.controllers {
		broker.AwaitRows("SELECT COUNT(*) FROM events", fmt.Sprintf("[[%d]]", partitions*c.produced.Load()))
	}
}

// expectedSegments returns what each segment should be, by name. Their ranges adjoin, and each is full unless a backup
// has cut it short.
func (c *cluster) expectedSegments(all map[string]segment) (map[string]segment, error) {
	names := map[[2]int]string{}
	for name := range all {
		var partition, sequence int
		_, _ = fmt.Sscanf(name, "events__%d__%d", &partition, &sequence)
		names[[2]int{partition, sequence}] = name
	}
	want := map[string]segment{}
	for partition := range partitions {
		for sequence, start := 0, 0; ; sequence++ {
			name := names[[2]int{partition, sequence}]
			s, end := all[name], start+segmentRows
			if c.backedUp && s.Status == "DONE" {
				end = min(end, s.End)
			}
			if end > int(c.produced.Load()) {
				want[name] = segment{Status: "IN_PROGRESS", Start: start}
				break
			}
			s.Status, s.Start, s.End, s.Rows, s.Location = "DONE", start, end, end-start, cmp.Or(s.Location, "a location")
			want[name], start = s, end
		}
	}
	if _, lacking := want[""]; lacking || len(want) != len(all) {
		return nil, fmt.Errorf("the segments are %v, want %v", all, want)
	}
	return want, nil
}

func (c *cluster) checkSegment(name string, s, want segment, states map[string]string, files []map[string]string) error {
	state := "CONSUMING"
	if want.Status == "DONE" {
		state = "ONLINE"
	}
	if s != want {
		return fmt.Errorf("want %+v", want)
	}
	if !slices.Equal(slices.Collect(maps.Values(states)), slices.Repeat([]string{state}, replication)) {
		return fmt.Errorf("its replicas are %v", states)
	}
	if s.Status != "DONE" {
		return nil
	}
	stored, err := c.controllers[0].Send("GET", "/segments/events/"+name, "")
	if err != nil || stored.Status != http.StatusOK {
		return errors.Join(errors.New("it cannot be downloaded"), err)
	}
	matching := 0
	for _, held := range files {
		if data, err := os.ReadFile(held[name+"."+s.Hash+".gamay"]); err == nil && bytes.Equal(data, []byte(stored.Body)) {
			matching++
		}
	}
	if matching != replication {
		return fmt.Errorf("%d servers have the bytes that the deep store has", matching)
	}
	return nil
}

func (c *cluster) wipe(p *apitest.Process) {
	p.Kill()
	if err := os.RemoveAll(p.Dir); err != nil {
		c.Fatal(err)
	}
}
