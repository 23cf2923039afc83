//go:build integration

package crosscheck

import (
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

func TestIntegrationAFilterHoldsWhereServersShareAQuery(t *testing.T) {
	broker, user := startCluster(t), filteredUser("grade <> 1 AND city <> 'Oslo'", querygen.Tables)
	for n := *first; n < *first+*queries/3 && !t.Failed(); n++ {
		q, spread := querygen.Generate(n), distributions[n%len(distributions)]
		want, errAlone := catalog{layout: layouts()[0]}.askAs(user, q.SQL)
		got, err := answerOf(broker.Run(t.Context(), engine.Request{SQL: spread + q.SQL, User: user}, nil).Collect(t.Context()))
		if diff := difference(got, want, q.Ordered); err != nil || errAlone != nil || diff != "" {
			t.Errorf("query %d: %s (errors: %v, %v)\n%s%s", n, diff, err, errAlone, spread, q.SQL)
		}
	}
}
