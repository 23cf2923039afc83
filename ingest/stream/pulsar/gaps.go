package pulsar

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// Transactions and chunks leave gaps between the entries that a subscription gets. So does a broker that moves the
// subscription on for a time to live or a backlog quota. Only a second subscription can tell which it was.
const (
	// shortestTTL is the age below which a broker skips no message.
	shortestTTL = time.Second
	// scoutMessages is how far a doubtful subscription reads ahead, so that one more vouches for many gaps.
	scoutMessages = 16 * batchMessages
)

func isGap(position, next stream.Offset) bool {
	ledger, entry, _ := next.Parts()
	current, last, _ := position.Parts()
	return ledger == current && entry > last+1 || ledger > current && entry > 0
}

// doubts reports a jump to a that only a new subscription can judge. It shows whether our entry is still there, and
// it gets back what the broker skipped.
func (r *reader) doubts(a arrival) bool {
	if r.position == r.subscription.wanted {
		return false
	}
	if ledgerOf(a.offset) > ledgerOf(r.position) && !r.assured() {
		return true
	}
	if !isGap(r.position, a.offset) || r.gaps[r.position] == a.offset {
		return false
	}
	return r.position.Before(r.end) && time.Since(r.reached) >= shortestTTL
}

// scout notes the gaps that lie ahead, and uses up the subscription. A gap that the next one meets too is no skip.
// It stops at a ledger that needs a subscription of its own.
func (r *reader) scout(ctx context.Context) {
	clear(r.gaps)
	at := r.position
	for n := 0; n < scoutMessages && at.Before(r.end); n++ {
		a, err := r.subscription.peek(ctx)
		if err != nil || ledgerOf(a.offset) > ledgerOf(r.position) && !r.assured() {
			return
		}
		if isGap(at, a.offset) {
			r.gaps[at] = a.offset
		}
		ledger, entry, index := a.offset.Parts()
		at = stream.Offset3(ledger, entry, index+1)
		r.subscription.pass(a)
	}
}
