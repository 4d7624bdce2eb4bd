package schedule_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/config"
	"gaterelay/internal/gate"
	"gaterelay/internal/policy"
	"gaterelay/internal/server/metrics"
	"gaterelay/internal/store"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/outbox"
	"gaterelay/relay/schedule"
	"gaterelay/slack"
)

// The whole engine runs here, and not with its other tests, because only this package can
// step the clock.
func TestTheEngineKeepsTimeWhileTheClockIsSteppedBackAndCorrected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const gateURL = "https://agents.example.com"
		step, chat := schedule.SteppableClock(t), chatfake.NewSlack(chatfake.Options{})
		var answered atomic.Value // the ID whose link is gone
		answered.Store("none")
		atGate := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, answered.Load().(string)) {
				w.WriteHeader(http.StatusNotFound)
			}
		})

		env := config.Defaults().PolicyEnvironment()
		env.Default, env.Offline = []approval.Target{{Destination: approval.Destination{Platform: slack.Platform, Channel: "C0APPROVALS"}}}, true
		db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db"), strings.Repeat("k", 32)))
		defer db.Close()
		session := must(db.Lead(t.Context(), ""))
		defer session.Close()
		rules := must(policy.Parse("policy.yaml", []byte("rules: []"), env))
		engine := must(relay.Start(t.Context(), relay.Config{
			Policy: func() relay.Policy { return rules },
			Outbox: outbox.New(map[string]approval.Chat{slack.Platform: slack.New(slack.Config{Token: "a-token", HTTP: chatfake.Client(chat)})}, nil),
			Guards: []relay.Guard{gateguard.New(gateguard.Config{
				Watch: true, Client: gate.New(gate.Config{Addresses: must(gate.ParseAddresses(gateURL)), HTTP: chatfake.Client(atGate)}),
			})},
			Observer: metrics.New(nil, nil, func() *relay.Relay { return nil }), Log: slog.New(slog.DiscardHandler),
		}, session))
		defer func() { _ = engine.Stop() }()

		// Gate's clock is the bubble's, which stays right.
		ask := func(id string, lifetime time.Duration) {
			must(engine.Submit(t.Context(), relay.Submission{
				Question:   approval.Question{ID: id, Source: approval.SourceGate, Agent: id, Tool: "run_sql", ExpiresAt: time.Now().Add(lifetime).UTC()},
				Secrets:    approval.Secrets{ReviewURL: gateURL + "/approvals/" + id},
				ReceivedAt: schedule.Now(),
			}))
		}
		after := func(d time.Duration, want ...string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			var got []string
			for _, m := range chat.Messages() {
				for _, link := range m.Links {
					got = append(got, strings.TrimPrefix(link, gateURL+"/approvals/"))
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("chat links to %q, want %q", got, want)
			}
		}

		ask("before", 2*time.Minute)
		step(-time.Hour)
		ask("during", 2*time.Minute)
		ask("answered", 30*time.Minute)
		after(10*time.Second, "before", "during", "answered")
		answered.Store("answered")
		after(10*time.Second, "before", "during")

		step(time.Hour)
		ask("after", 5*time.Minute)
		after(95*time.Second, "before", "during", "after")
		after(15*time.Second, "after")
		answered.Store("after")
		after(10 * time.Second)
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
