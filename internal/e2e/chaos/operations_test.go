//go:build integration

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// operator changes the modelled tables while faults strike, and tells the model.
type operator struct {
	*workload
	random *rand.Rand
	// healed is closed once the present faults are over.
	healed <-chan struct{}

	backfilled map[int]digest // the rows of the days before the stream, by how many days
	copiedDays int            // of the stream, that the offline half has been given
	// deleted and expired count segments.
	deleted, expired int
}

var operations = []struct {
	name string
	run  func(o *operator, keyed string) error
}{
	{"segment deletion", (*operator).deleteSegment},
	{"segment deletion and restore", (*operator).deleteAndRestoreSegment},
	{"DELETE", (*operator).deleteRows},
	{"retention", (*operator).expire},
	{"backup and restore", (*operator).restoreTable},
	{"new partition", (*operator).addPartition},
	{"backfill", (*operator).backfill},
	{"offline copy and retention", (*operator).copyDays},
}

// retry repeats a step, whose outcome a fault can leave open, until it succeeds.
func (o *operator) retry(step func() error) (err error) {
	err = errors.New("the test has failed")
	for began := time.Now(); time.Since(began) < 2*o.recoveryLimit && !o.Failed(); time.Sleep(100 * time.Millisecond) {
		if err = step(); err == nil {
			break
		}
	}
	return err
}

// call repeats a request at either controller, until it gets 200 or a status that says an earlier attempt succeeded.
func (o *operator) call(method, path, body string, alreadyDone ...int) (reply string, err error) {
	err = o.retry(func() error {
		response, err := o.controllers[o.random.IntN(len(o.controllers))].Send(method, path, body)
		reply = response.Body
		if err == nil && response.Status != http.StatusOK && !slices.Contains(alreadyDone, response.Status) {
			err = fmt.Errorf("%s %s gives %d: %.500s", method, path, response.Status, reply)
		}
		return err
	})
	return reply, err
}

func (o *operator) do(method, path, body string, alreadyDone ...int) error {
	_, err := o.call(method, path, body, alreadyDone...)
	return err
}

// awaitHealing comes before a step that undoes another, since a frozen controller may still hold a copy of the first.
func (o *operator) awaitHealing() error {
	<-o.healed
	return o.retry(func() error {
		return errors.Join(o.ask(o.controllers[0], hybrid, time.Time{}), o.ask(o.controllers[1], hybrid, time.Time{}))
	})
}

// feedIfHealed hurries on the commits that an operation waits for. During a fault that would only build a backlog.
func (o *operator) feedIfHealed(messages int) {
	select {
	case <-o.healed:
		o.feed(messages)
	default:
	}
}

// committed is a segment of a modelled table that is DONE.
type committed struct {
	segment
	name      string
	partition int
	// settled says that every message for its keys lies in a committed segment.
	settled bool
}

func (o *operator) committed(table string) (done []committed, err error) {
	reply, err := o.call("GET", "/segments/"+table+"_REALTIME/metadata", "")
	var all map[string]segment
	if err := errors.Join(err, json.Unmarshal([]byte(reply), &all)); err != nil {
		return nil, err
	}
	ends := map[int]int{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		partition, _ := strconv.Atoi(strings.Split(name, "__")[1])
		if s := all[name]; s.Status == "DONE" {
			done, ends[partition] = append(done, committed{segment: s, name: name, partition: partition}), max(ends[partition], s.End)
		}
	}
	for i := range done {
		done[i].settled = done[i].End+keyLife <= ends[done[i].partition]
	}
	return done, nil
}

// settled waits until a table has segments with rows that may be deleted, and returns them and the others.
func (o *operator) settled(table string) (settled, others []committed, err error) {
	err = o.retry(func() error {
		all, err := o.committed(table)
		settled, others = nil, nil
		for _, s := range all {
			if s.Rows > 0 && s.settled {
				settled = append(settled, s)
			} else if s.Rows > 0 {
				others = append(others, s)
			}
		}
		if err == nil && len(settled) == 0 {
			o.feedIfHealed(keyLife)
			err = fmt.Errorf("table %s has no settled segment", table)
		}
		return err
	})
	return settled, others, err
}

// rowsOf returns the rows that count in some segments, by partition, with the sign of their deletion or their return.
func (o *operator) rowsOf(table string, deleting bool, segments ...committed) map[int]digest {
	changes := map[int]digest{}
	for _, s := range segments {
		rows := o.model.rowsIn(table, s.partition, s.Start, s.End)
		if deleting {
			rows = rows.negated()
		}
		changes[s.partition] = changes[s.partition].plus(rows)
	}
	return changes
}

// deleteAny deletes a segment, which may well hold the newest rows of keys that have older ones elsewhere.
func (o *operator) deleteAny(table string) (committed, error) {
	settled, _, err := o.settled(table)
	if err != nil {
		return committed{}, err
	}
	s := settled[o.random.IntN(len(settled))]
	o.deleted++
	defer o.model.edit(table, o.rowsOf(table, true, s))()
	return s, o.do("DELETE", "/segments/"+table+"_REALTIME/"+s.name, "", http.StatusNotFound)
}

func (o *operator) deleteSegment(table string) error {
	_, err := o.deleteAny(table)
	return err
}

func (o *operator) deleteAndRestoreSegment(table string) error {
	s, err := o.deleteAny(table)
	if err := errors.Join(err, o.awaitHealing()); err != nil {
		return err
	}
	defer o.model.edit(table, o.rowsOf(table, false, s))()
	return o.do("POST", "/segments/"+table+"_REALTIME/"+s.name+"/restore", "")
}

// expire has retention delete the older of a table's settled segments.
func (o *operator) expire(table string) error {
	settled, others, err := o.settled(table)
	if err != nil {
		return err
	}
	cutoff := settled[o.random.IntN(len(settled))].EndTime
	for _, s := range others {
		cutoff = min(cutoff, s.EndTime-timeStep.Milliseconds())
	}
	cutoff = min(cutoff, o.committedUntil(append(others, settled...)))
	expiring := slices.DeleteFunc(settled, func(s committed) bool { return s.EndTime > cutoff })
	return o.runRetention(table, cutoff, expiring, o.model.edit(table, o.rowsOf(table, true, expiring...)))
}

// committedUntil returns a time up to which every message lies before the end of its partition's segments.
func (o *operator) committedUntil(segments []committed) int64 {
	ends := map[int]int{}
	for _, s := range segments {
		ends[s.partition] = max(ends[s.partition], s.End)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	first := slices.IndexFunc(o.sent, func(m message) bool { return m.Seq >= ends[m.Part] })
	if first < 0 {
		first = len(o.sent)
	}
	return o.origin.Add(time.Duration(first-1) * timeStep).UnixMilli()
}

// runRetention keeps only what ends after cutoff, until some segments have gone. Then it keeps everything again.
func (o *operator) runRetention(table string, cutoff int64, expiring []committed, acknowledge func()) error {
	path := "/tables/" + table + "_REALTIME"
	if err := o.do("PUT", path, o.config(table, time.Since(time.UnixMilli(cutoff))-timeStep/4)); err != nil {
		return err
	}
	err := o.retry(func() error {
		if err := o.do("GET", "/periodictask/run?taskname=RetentionManager", ""); err != nil {
			return err
		}
		left, err := o.committed(table)
		for _, s := range expiring {
			if slices.ContainsFunc(left, func(kept committed) bool { return kept.name == s.name }) {
				return fmt.Errorf("retention keeps %s", s.name)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	acknowledge()
	o.expired += len(expiring)
	return errors.Join(o.awaitHealing(), o.do("PUT", path, o.config(table, 0)))
}

// restoreTable drops a table, and restores it from a backup. It must then read on as if nothing had happened.
func (o *operator) restoreTable(table string) error {
	if o.random.IntN(len(modelledTables)) == 0 {
		table = hybrid
	}
	o.backedUp = true
	backup, err := o.call("POST", "/backup", "")
	if err != nil {
		return err
	}
	if err := o.awaitHealing(); err != nil {
		return err
	}
	return errors.Join(o.do("DELETE", "/tables/"+table, "", http.StatusNotFound),
		o.do("POST", "/restore?tableName="+table, backup, http.StatusConflict))
}

// addPartition grows the topic. The keyed tables then pause, and can be resumed since no key has moved.
func (o *operator) addPartition(string) error {
	const limit = 5 // beyond which segments would fill too slowly
	o.mu.Lock()
	grows := len(o.offsets) < limit
	if grows {
		o.offsets = append(o.offsets, 0)
		o.topic.Grow(len(o.offsets))
	}
	o.mu.Unlock()
	if !grows {
		return o.do("POST", "/tables/"+keyedTables[o.random.IntN(len(keyedTables))]+"/forceCommit", "")
	}
	for _, table := range keyedTables {
		err := o.retry(func() error {
			status, err := o.call("GET", "/tables/"+table+"/pauseStatus", "")
			if err == nil && !strings.Contains(status, `"pauseFlag":true`) {
				err = fmt.Errorf("table %s has not paused: %s", table, status)
			}
			return err
		})
		if err := errors.Join(err, o.do("POST", "/tables/"+table+"/resumeConsumption?keysUnmoved=true", "")); err != nil {
			return err
		}
	}
	return nil
}

func (o *operator) upload(name string, messages []message) error {
	batch := fmt.Sprintf(`{"inputFormat":"json","segmentNameGenerator.type":"fixed","segmentNameGenerator.configs.segment.name":%q}`, name)
	return o.do("POST", apitest.IngestPath(hybrid, batch), asLines(messages...))
}

// backfill adds, overwrites or deletes a day from before the stream began, which only the offline half has.
func (o *operator) backfill(string) error {
	const part = -1
	day := 1 + o.random.IntN(3)
	name, old := fmt.Sprint("before_", day), o.backfilled[day]
	var messages []message
	var rows digest
	if old.rows == 0 || o.random.IntN(2) == 0 {
		for seq := range 1 + o.random.IntN(20) {
			m := message{Part: part, Seq: seq, Amount: o.random.IntN(1000), Time: o.origin.AddDate(0, 0, -day).UnixMilli() + int64(seq)}
			messages, rows = append(messages, m), rows.plus(digest{1, m.Seq, m.Amount})
		}
	}
	o.backfilled[day] = rows
	defer o.model.edit(hybrid, map[int]digest{part: rows.plus(old.negated())})()
	if messages == nil {
		return o.do("DELETE", "/segments/"+hybrid+"_OFFLINE/"+name, "", http.StatusNotFound)
	}
	return o.upload(name, messages)
}

// copyDays loads the stream's committed days into the offline half, leaving one out, and has retention delete what it can
// of the realtime half. None of that may change an answer.
func (o *operator) copyDays(string) error {
	var segments []committed
	var days int
	err := o.retry(func() (err error) {
		segments, err = o.committed(hybrid)
		days = int(time.UnixMilli(o.committedUntil(segments)).Sub(o.origin) / (24 * time.Hour))
		if err == nil && days < o.copiedDays+3 {
			o.feedIfHealed(keyLife)
			err = fmt.Errorf("only %d days are committed", days)
		}
		return err
	})
	if err != nil {
		return err
	}
	first, hole := o.copiedDays, days-2
	o.mu.Lock()
	messages := slices.Concat(o.sent[first*messagesPerDay:hole*messagesPerDay], o.sent[(hole+1)*messagesPerDay:days*messagesPerDay])
	o.mu.Unlock()
	if err := o.upload(fmt.Sprint("from_", first), messages); err != nil {
		return err
	}
	o.copiedDays = days
	midnight := func(day int) int64 { return o.origin.AddDate(0, 0, day).UnixMilli() }
	covered := slices.DeleteFunc(segments, func(s committed) bool {
		return s.Rows == 0 || s.StartTime < midnight(first) || s.EndTime >= midnight(hole)
	})
	return o.runRetention(hybrid, midnight(days), covered, func() {})
}
