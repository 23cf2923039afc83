package streamtest

import (
	"testing"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

func TestContract(t *testing.T) {
	sourcetest.Run(t, func(*testing.T) sourcetest.Fixture {
		source := New(1)
		return sourcetest.Fixture{
			Source:   source,
			Produce:  func(values ...string) { source.Produce(0, values...) },
			Recreate: source.Recreate,
			Expire: func(end stream.Offset) {
				below, _, _ := end.Parts()
				source.Expire(0, below)
			},
		}
	})
}
