package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"gaterelay/internal/approval"
	"gaterelay/internal/server/heartbeat"
	"gaterelay/relay"
)

// The gauges hold no state: each is read from its source at every scrape.
var (
	activeRelay   = prometheus.NewDesc("relay_active", "1 on the active relay, 0 on a standby or while the database fails.", nil, nil)
	openRequests  = prometheus.NewDesc("relay_open_requests", "Requests that are open.", []string{"source"}, nil)
	backlog       = prometheus.NewDesc("relay_backlog", "Requests waiting for a card.", []string{"platform"}, nil)
	staleMessages = prometheus.NewDesc("relay_stale_messages", "Messages waiting for an edit.", []string{"platform"}, nil)
	platformUp    = prometheus.NewDesc("relay_platform_up", "1 if the latest heartbeat to a chat platform succeeded.", []string{"platform"}, nil)
	tokenRejected = prometheus.NewDesc("relay_token_rejected", "1 from a heartbeat whose token was rejected until one succeeds.", []string{"platform"}, nil)
	policyLoaded  = prometheus.NewDesc("relay_policy_loaded_timestamp_seconds",
		"When this relay loaded the policy in force. The label is the start of the file's SHA-256.", []string{"hash"}, nil)
)

// reportLoad adds the gauges of the running relay, which are zero where there is none.
func (m *Metrics) reportLoad(sources []approval.Source, platforms []string, active func() *relay.Relay) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		var load relay.Load
		r := active()
		if r != nil {
			load = r.Load()
		}
		out <- gauge(activeRelay, oneIf(r != nil))
		for _, source := range sources {
			out <- gauge(openRequests, load.Open[source], string(source))
		}
		for _, platform := range platforms {
			out <- gauge(backlog, load.Backlog[platform], platform)
			out <- gauge(staleMessages, load.Stale[platform], platform)
		}
	}))
}

// ReportHeartbeat adds the metrics that show each platform's health.
func (m *Metrics) ReportHeartbeat(monitor *heartbeat.Monitor) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for platform, health := range monitor.Health() {
			out <- gauge(platformUp, oneIf(health.Up), platform)
			out <- gauge(tokenRejected, oneIf(health.TokenRejected), platform)
		}
	}))
}

// ReportPolicy adds the metric that shows which policy is in force. Loaded returns its
// hash, which is empty without a file, and the time at which it was loaded.
func (m *Metrics) ReportPolicy(loaded func() (hash string, since time.Time)) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		hash, since := loaded()
		out <- gauge(policyLoaded, float64(since.UnixMilli())/1000, cmp.Or(hash, "none"))
	}))
}

func gauge[T int | float64](desc *prometheus.Desc, value T, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
