package httpapi

import (
	"time"

	"github.com/gamaydb/gamay/httpapi/auth"
)

func WithWriteStall(d time.Duration) Options { return Options{writeStall: d} }

var WithoutSockets = withoutSockets

// Route is what the tests that walk the whole API know of a route.
type Route struct {
	Pattern                              string
	ReadOnly, TableInPath, OpenToLimited bool
}

func Routes() (all []Route) {
	for _, r := range routes() {
		all = append(all, Route{r.pattern, r.needs == auth.Read || r.needs == auth.Limited, r.scope == onPathTable, r.needs == auth.Limited})
	}
	return all
}
