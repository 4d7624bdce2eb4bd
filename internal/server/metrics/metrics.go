// Package metrics counts what the relay does, for Prometheus. Every label value
// comes from a short fixed list, and none from an agent.
package metrics

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// refusals are the errors of Relay.Submit, by their label.
var refusals = map[string]error{
	"conflict":    relay.ErrConflict,
	"expired":     relay.ErrExpired,
	"refused":     relay.ErrRefused,
	"undelivered": relay.ErrUndelivered,
	"full":        relay.ErrFull,
	"unavailable": relay.ErrUnavailable,
}

// Metrics is a relay.Observer.
type Metrics struct {
	registry       *prometheus.Registry
	requests       *prometheus.CounterVec
	webhooks       *prometheus.CounterVec
	closed         *prometheus.CounterVec
	unanswered     *prometheus.CounterVec
	chatErrors     *prometheus.CounterVec
	decisionMisses *prometheus.CounterVec
	previousSecret *prometheus.CounterVec
	timeToCard     *prometheus.HistogramVec
	timeToDecision *prometheus.HistogramVec
	// StoreFailures counts the times that the database stopped this relay.
	StoreFailures prometheus.Counter
	// ReloadFailures counts the policy files that were rejected at a reload.
	ReloadFailures prometheus.Counter
}

// New returns the metrics of a relay that serves these sources and platforms. Active returns
// the running relay, or nil on a standby.
func New(sources []approval.Source, platforms []string, active func() *relay.Relay) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m := &Metrics{
		registry:       registry,
		requests:       counter("relay_requests_total", "Verified, readable requests, repeats included, by what the guard was told.", "source", "result"),
		webhooks:       counter("relay_webhooks_total", "Calls to the webhook on the active relay, by HTTP status.", "code"),
		closed:         counter("relay_closed_total", "Requests closed, by final state.", "source", "state"),
		unanswered:     counter("relay_unanswered_total", "Requests whose guard gave up while they waited on the relay's own page.", "source"),
		chatErrors:     counter("relay_platform_errors_total", "Failed calls to a chat platform.", "platform", "class"),
		decisionMisses: counter("relay_decisions_missed_total", "Attempts at a decision that Gate was not seen to take.", "result"),
		previousSecret: counter("relay_previous_secret_total", "Calls that proved a guard's previous secret, and not its current one.", "source"),
		timeToCard: histogram("relay_time_to_card_seconds", "From receipt to a request's first card.",
			[]float64{.01, .1, .25, .5, 1, 2, 4, 8, 15, 30, 60, 300}, "source"),
		timeToDecision: histogram("relay_time_to_decision_seconds", "From receipt to a decision, or to the close of the link at Gate.",
			[]float64{.1, 1, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600}, "source", "by"),
		StoreFailures:  counter("relay_store_failures_total", "Times that the database stopped this relay.").WithLabelValues(),
		ReloadFailures: counter("relay_policy_reload_failures_total", "Policy files rejected at a reload.").WithLabelValues(),
	}
	m.reportLoad(sources, platforms, active)
	m.startAtZero(sources, platforms)
	return m
}

// startAtZero lets an alert on increase() see the very first failure.
func (m *Metrics) startAtZero(sources []approval.Source, platforms []string) {
	for _, source := range sources {
		for result := range refusals {
			m.requests.WithLabelValues(string(source), result)
		}
		m.closed.WithLabelValues(string(source), string(approval.Undelivered))
		m.unanswered.WithLabelValues(string(source))
	}
	for _, platform := range platforms {
		for _, class := range []approval.Class{approval.ClassCredentials, approval.ClassChannel, approval.ClassRetry} {
			m.chatErrors.WithLabelValues(platform, string(class))
		}
	}
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusUnprocessableEntity} {
		m.webhooks.WithLabelValues(strconv.Itoa(status))
	}
	m.decisionMisses.WithLabelValues(string(approval.NotTaken))
	m.decisionMisses.WithLabelValues(string(approval.Unknown))
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// PreviousSecretCalls returns the counter of the calls that prove a guard's previous secret.
func (m *Metrics) PreviousSecretCalls(source approval.Source) prometheus.Counter {
	return m.previousSecret.WithLabelValues(string(source))
}

// CountWebhooks counts the statuses that h answers with.
func (m *Metrics) CountWebhooks(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := statusWriter{w, http.StatusOK}
		h.ServeHTTP(&answer, r)
		m.webhooks.WithLabelValues(strconv.Itoa(answer.status)).Inc()
	})
}

// statusWriter notes the status of an answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController reach the connection.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Answered implements relay.Observer.
func (m *Metrics) Answered(source approval.Source, receipt relay.Receipt, err error) {
	result := string(receipt)
	if err != nil {
		for name, refusal := range refusals {
			if errors.Is(err, refusal) {
				result = name
			}
		}
	}
	m.requests.WithLabelValues(string(source), result).Inc()
}

// Shown implements relay.Observer.
func (m *Metrics) Shown(source approval.Source, after time.Duration) {
	m.timeToCard.WithLabelValues(string(source)).Observe(after.Seconds())
}

// Closed implements relay.Observer.
func (m *Metrics) Closed(source approval.Source, status *approval.Status, after time.Duration) {
	m.closed.WithLabelValues(string(source), string(status.State)).Inc()
	var by string
	switch {
	case status.Unanswered:
		m.unanswered.WithLabelValues(string(source)).Inc()
		return
	case status.State == approval.ClosedAtGate:
		by = "unknown"
	case status.State != approval.Decided:
		return
	case status.Decision.Rule != "":
		by = "rule"
	case status.Decision.Standing != "":
		by = string(status.Decision.Standing)
	default:
		by = "person"
	}
	m.timeToDecision.WithLabelValues(string(source), by).Observe(after.Seconds())
}

// ChatFailed implements relay.Observer.
func (m *Metrics) ChatFailed(platform string, class approval.Class) {
	m.chatErrors.WithLabelValues(platform, string(class)).Inc()
}

// DecisionMissed implements relay.Observer.
func (m *Metrics) DecisionMissed(result approval.Result) {
	m.decisionMisses.WithLabelValues(string(result)).Inc()
}
