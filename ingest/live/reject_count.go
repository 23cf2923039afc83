package live

import "github.com/gamaydb/gamay/ingest/stream"

// rejectCount counts a partition's rejected messages, each once, however often it is read.
type rejectCount struct {
	Messages int64 `json:"messages"`
	// Next follows the last one that was counted, in the log that Fingerprint names.
	Next        stream.Offset `json:"next"`
	Fingerprint string        `json:"fingerprint,omitempty"`
}

// count takes in the rejections among a partition's next messages.
func (l *rejects) count(from StreamRange, messages []stream.Message, rejections []rejection) {
	if len(rejections) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	count := l.Counts[from.Partition]
	if count.Fingerprint != from.Fingerprint {
		count.Next, count.Fingerprint = stream.Offset{}, from.Fingerprint
	}
	for _, r := range rejections {
		m := &messages[r.index]
		if count.Next.Before(m.Next) {
			count.Messages++
			count.Next = m.Next
		}
	}
	if l.Counts == nil {
		l.Counts = map[int]rejectCount{}
	}
	l.Counts[from.Partition], l.unsaved = count, true
}

// RejectCounts returns how many messages of each partition the table's consumers on this server have ever dropped.
func (t *Table) RejectCounts() map[int]int64 {
	t.rejected.mu.Lock()
	defer t.rejected.mu.Unlock()
	counts := map[int]int64{}
	for partition, count := range t.rejected.Counts {
		counts[partition] = count.Messages
	}
	return counts
}
