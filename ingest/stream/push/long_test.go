package push

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/vfs"
)

func TestALongRequestIsReadInPiecesFromAnyRow(t *testing.T) {
	dir := t.TempDir()
	log := open(t, vfs.OS, dir, Options{})
	values := []string{"first"}
	for i := range 60_000 {
		values = append(values, fmt.Sprintf("%0100d", i))
	}
	values[30_000] = strings.Repeat("x", 2*batchBytes)
	push(t, log, "", values[0])
	_, err := log.Append(t.Context(), "", []byte(strings.Join(values[1:], "\n \n")))
	must(t, err)
	values = append(values, "last")
	push(t, log, "", "last")
	must(t, log.Close())

	log = open(t, vfs.OS, dir, Options{})
	for _, from := range []int{0, 1, 45_000} {
		r := &reader{log: log, position: log.offset(uint64(from))}
		var got []string
		for len(got) < len(values)-from {
			batch, err := r.Read(t.Context())
			must(t, err)
			for _, m := range batch.Messages {
				got = append(got, string(m.Value))
			}
			if cap(r.buffer) > 8*batchBytes {
				t.Fatalf("the reader holds %d bytes", cap(r.buffer))
			}
		}
		r.Close()
		if !slices.Equal(got, values[from:]) {
			t.Errorf("the rows from %d on differ", from)
		}
	}

	file, err := os.OpenFile(log.path(0, logSuffix), os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte("!"), 5<<20)
	must(t, err)
	r := &reader{log: log, position: log.offset(1)}
	if batch, err := r.Read(t.Context()); err == nil {
		t.Errorf("%d rows of a damaged request were read", len(batch.Messages))
	}
}
