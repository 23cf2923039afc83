package httpapi

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi/spool"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/refusal"
)

type meters struct {
	seconds  prometheus.Observer
	failures *prometheus.CounterVec
	refusals *prometheus.CounterVec
}

func newMeters(registry *metrics.Registry, space *spool.Space) meters {
	registry.GaugeFunc("http_spooled_bytes", "Bodies and replies that lie in temporary files for want of memory.", nil,
		func(emit metrics.Emit) { emit(float64(space.OnDisk())) })
	return meters{
		seconds: registry.Histogram("query_seconds", "Time from reading a query to having its reply.",
			prometheus.ExponentialBuckets(100e-6, 2, 18)).WithLabelValues(),
		failures: registry.Counter("query_failures_total", "Queries that failed or were incomplete, by first error code.", "code"),
		refusals: registry.Counter("http_errors_total", "Requests that were refused or failed, by HTTP status.", "status"),
	}
}

func (m *meters) answered(code engine.Code, took time.Duration) {
	m.seconds.Observe(took.Seconds())
	if code != 0 {
		m.failures.WithLabelValues(strconv.Itoa(int(code))).Inc()
	}
}

func (m *meters) refused(kind refusal.Kind) {
	m.refusals.WithLabelValues(strconv.Itoa(int(kind))).Inc()
}
