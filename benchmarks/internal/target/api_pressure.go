package target

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// IsOverload reports whether the server turned a request down for now, or timed a query out.
func IsOverload(err error) bool {
	const outOfCapacity, resourceLimit, timeout = 211, 245, 250
	failure, ok := errors.AsType[*queryError](err)
	return hasStatus(err, http.StatusTooManyRequests) || ok && slices.Contains([]int{outOfCapacity, resourceLimit, timeout}, failure.code)
}

// CreateStream makes a table that has only pushed rows. With a key, it is an upsert table. For settle, see withSettle.
func (a *API) CreateStream(ctx context.Context, table *workload.Table, key, settle string) error {
	columns, config := schema(table), withSettle(tableConfig(table, "REALTIME"), settle)
	config["ingestionConfig"] = object{"streamIngestionConfig": object{"streamConfigMaps": []object{{"streamType": "push"}}}}
	if key != "" {
		columns["primaryKeyColumns"], config["upsertConfig"] = []string{key}, object{"mode": "FULL"}
		config["routing"] = object{"instanceSelectorType": "strictReplicaGroup"}
	}
	if err := a.create(ctx, "/schemas", columns); err != nil {
		return err
	}
	return a.create(ctx, "/tables", config)
}

// QuerySlowly sends a query, and calls pause between the first byte of the reply and the rest. It returns the reply's size.
func (a *API) QuerySlowly(sql string, pause func()) (int64, error) {
	c, err := a.Connect()
	if err != nil {
		return 0, err
	}
	defer c.Close()
	if _, err := c.socket.Write(a.EncodeQuery(sql)); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, &statusError{response.StatusCode, response.Status}
	}
	if code := response.Header.Get("X-Pinot-Error-Code"); code == "" || code == "-1" { // a streamed answer has none
		pause()
	}
	var end tail
	size, err := io.Copy(&end, response.Body)
	if err == nil {
		_, summary, _ := bytes.Cut(end, []byte(`"exceptions":`))
		_, err = decodeReply(append([]byte(`{"exceptions":`), summary...))
	}
	return size, err
}

// tail keeps the last bytes that are written to it, which is where a reply has its exceptions.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 8 << 10
	*t = append(*t, p...)
	*t = append((*t)[:0], (*t)[max(0, len(*t)-kept):]...)
	return len(p), nil
}
