package live

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	maxRejected     = 100  // messages of each table
	maxRejectedText = 1024 // bytes of each
)

// Rejected is a message that gave no row.
type Rejected struct {
	Partition int       `json:"partition"`
	Offset    string    `json:"offset"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"` // its beginning
	At        time.Time `json:"at"`
}

type rejectedList struct {
	mu     sync.Mutex
	latest []Rejected
}

func (l *rejectedList) add(partition int, m *stream.Message, reason error) {
	entry := Rejected{partition, m.Offset.String(), excerpt(reason.Error()), excerpt(m.Value), time.Now().UTC()}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.latest) == maxRejected {
		l.latest = l.latest[1:]
	}
	l.latest = append(l.latest, entry)
}

func excerpt[T string | []byte](text T) string {
	return strings.Clone(strings.ToValidUTF8(string(text[:min(len(text), maxRejectedText)]), "\uFFFD"))
}

// Rejected lists the latest messages that the table's consumers dropped, oldest first.
func (t *Table) Rejected() []Rejected {
	t.rejected.mu.Lock()
	defer t.rejected.mu.Unlock()
	return slices.Clone(t.rejected.latest)
}
