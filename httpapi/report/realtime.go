package report

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
)

// askTimeout is how long a server has to answer before it counts as failing to respond.
const askTimeout = 5 * time.Second

type answer[T any] struct {
	server string
	value  T
	err    error
}

// askServers puts a question to each running server of a table at once. It also counts those that gave no answer.
func askServers[T any](ctx context.Context, r Report, t *meta.Table,
	ask func(context.Context, *meta.Instance, string) (T, error)) (answers []answer[T], silent int) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	servers := serversOf(t)
	answers = make([]answer[T], len(servers))
	var asking sync.WaitGroup
	for i, id := range servers {
		if at := r.view.Instance(id); at != nil {
			asking.Go(func() {
				value, err := ask(ctx, at, t.ID)
				answers[i] = answer[T]{id, value, err}
			})
		}
	}
	asking.Wait()
	answers = slices.DeleteFunc(answers, func(a answer[T]) bool { return a.server == "" || a.err != nil })
	return answers, len(servers) - len(answers)
}

// Consuming describes each replica of each consuming segment and, while the table is paused, of each partition that has none.
func (r Report) Consuming(ctx context.Context, name string) (any, error) {
	t, err := r.realtime(name)
	if err != nil {
		return nil, err
	}
	segments := map[string][]server.ConsumingInfo{}
	for _, name := range consumingSegments(t) {
		segments[name] = []server.ConsumingInfo{}
	}
	var asking sync.WaitGroup
	var paused map[int][]server.ConsumingInfo
	asking.Go(func() { paused = r.paused(ctx, t) })
	answers, silent := askServers(ctx, r, t, r.servers.Consuming)
	asking.Wait()
	for _, a := range answers {
		for name, info := range a.value {
			segments[name] = append(segments[name], info)
		}
	}
	return object{
		"serversFailingToRespond": silent, "serversUnparsableRespond": 0, "_segmentToConsumingInfoMap": segments, "pausedPartitions": paused,
	}, nil
}

func (r Report) paused(ctx context.Context, t *meta.Table) map[int][]server.ConsumingInfo {
	partitions := map[int][]server.ConsumingInfo{}
	if t.Pause == nil {
		return partitions
	}
	answers, _ := askServers(ctx, r, t, r.servers.Paused)
	for _, a := range answers {
		for id, info := range a.value {
			partitions[id] = append(partitions[id], info)
		}
	}
	return partitions
}

func consumingSegments(t *meta.Table) []string {
	names := []string{}
	for _, p := range t.Partitions() {
		if p.Consuming != "" {
			names = append(names, p.Consuming)
		}
	}
	return names
}

// Rejected lists the latest messages that gave no row, oldest first, and counts all such messages. One that several
// replicas dropped counts once.
func (r Report) Rejected(ctx context.Context, name string) (any, error) {
	t, err := r.realtime(name)
	if err != nil {
		return nil, err
	}
	type place struct {
		partition int
		offset    string
	}
	messages, seen := []server.Rejected{}, map[place]bool{}
	var asking sync.WaitGroup
	var counted int64
	asking.Go(func() { counted = r.countRejected(ctx, t) })
	answers, silent := askServers(ctx, r, t, r.servers.Rejected)
	asking.Wait()
	for _, a := range answers {
		for _, m := range a.value {
			if at := (place{m.Partition, m.Offset}); !seen[at] {
				seen[at], messages = true, append(messages, m)
			}
		}
	}
	slices.SortStableFunc(messages, func(a, b server.Rejected) int { return a.At.Compare(b.At) })
	total := max(counted, int64(len(messages))) // the list may be the newer of the two
	return object{"tableName": t.Name(), "serversFailingToRespond": silent, "numRejected": total, "rejected": messages}, nil
}

// countRejected believes, for each partition, the replica that has seen the most.
func (r Report) countRejected(ctx context.Context, t *meta.Table) (total int64) {
	counts := map[int]int64{}
	answers, _ := askServers(ctx, r, t, r.servers.RejectCounts)
	for _, a := range answers {
		for partition, count := range a.value {
			counts[partition] = max(counts[partition], count)
		}
	}
	for _, count := range counts {
		total += count
	}
	return total
}

// PauseStatus says whether a table is paused, and which segments have yet to be committed for it.
func (r Report) PauseStatus(name string) (any, error) {
	t, err := r.realtime(name)
	if err != nil {
		return nil, err
	}
	status := object{"pauseFlag": false, "consumingSegments": consumingSegments(t), "reasonCode": nil, "comment": "", "timestamp": ""}
	if t.Pause != nil {
		status["pauseFlag"], status["reasonCode"], status["comment"] = true, "ADMINISTRATIVE", t.Pause.Comment
		status["timestamp"] = strconv.FormatInt(t.Pause.Since, 10)
		if t.Pause.OverQuota {
			status["reasonCode"] = "STORAGE_QUOTA_EXCEEDED"
		}
	}
	return status, nil
}

// Partitions says how far each stream partition has come, what is being committed, and what was lost.
func (r Report) Partitions(name string) (any, error) {
	t, err := r.realtime(name)
	if err != nil {
		return nil, err
	}
	partitions := []object{}
	for _, p := range t.Partitions() {
		partitions = append(partitions, object{
			"partition": p.ID, "consumingSegment": p.Consuming, "committedOffset": p.Offset, "bookmark": p.Bookmark, "ended": p.Ended,
			"committingSegments": orEmpty(p.Committing), "losses": orEmpty(p.Losses), "servers": readers(t, p),
		})
	}
	return object{"tableName": t.Name(), "partitions": partitions}, nil
}

// readers lists the servers that should be reading a partition, or will once it has a consuming segment again.
func readers(t *meta.Table, p *meta.Partition) []string {
	if s := t.Segment(p.Consuming); s != nil {
		return orEmpty(s.Servers)
	}
	return orEmpty(p.Servers)
}

// Problems lists the replicas of a table that cannot serve, are held back or keep rows out, with their causes.
func (r Report) Problems(name string) (any, error) {
	halves, err := r.view.Named(name)
	problems := []object{}
	for _, t := range halves {
		for s := range t.Segments() {
			for _, server := range s.Servers {
				replica := t.Replica(s.Name, server)
				if r.view.Instance(server) == nil {
					replica.Problem = "the server is not running"
				}
				replica.Problem = cmp.Or(replica.Problem, replica.Warning)
				if replica.Problem != "" {
					problems = append(problems, object{
						"tableName": t.Name(), "segment": s.Name, "server": server, "serving": replica.Serving(), "cause": replica.Problem,
					})
				}
			}
		}
	}
	return object{"tableName": name, "healthy": len(problems) == 0, "problems": problems}, err
}
