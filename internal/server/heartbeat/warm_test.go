package heartbeat_test

import (
	"context"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/internal/server/heartbeat"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/farnet"
	"gaterelay/relay/gateguard"
	"gaterelay/slack"
)

// The relay's own HTTP client meets a TLS server 80 ms away, over connections in memory.
// Without the heartbeat it pays for both handshakes, as any sender with an idle limit does.
func TestTheFirstCardAfterAQuietSpellNeedsNoHandshake(t *testing.T) {
	const roundTrip = 80 * time.Millisecond
	timeToCard := func(t *testing.T, platform string, http2, beating bool, quiet time.Duration) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			fake := map[string]func(chatfake.Options) *chatfake.Server{slack.Platform: chatfake.NewSlack, discord.Platform: chatfake.NewDiscord}[platform](chatfake.Options{})
			client, err := httpx.NewClient()
			if err != nil {
				t.Fatal(err)
			}
			far := farnet.InMemory(fake, roundTrip, http2, client.Transport.(*http.Transport))
			defer far.Close()
			var chat interface {
				approval.Chat
				heartbeat.TokenChecker
			} = slack.New(slack.Config{Token: "a-token", APIURL: far.URL, HTTP: client})
			if platform == discord.Platform {
				chat = discord.New(discord.Config{Token: "a-token", APIURL: far.URL, HTTP: client})
			}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			heartbeat.Start(ctx, map[string]heartbeat.TokenChecker{platform: chat}, slog.New(slog.DiscardHandler)).AwaitFirstBeats()
			if !beating {
				stop()
			}

			time.Sleep(quiet)
			began := time.Now()
			card := approval.Message{Kind: approval.Ask, Requests: []approval.Request{aRequest()}}
			if _, _, err := chat.Post(t.Context(), "1180000000000000000", card); err != nil {
				t.Fatal(err)
			}
			took = fake.Messages()[0].PostedAt.Sub(began)
		})
		return took
	}

	for _, platform := range []string{slack.Platform, discord.Platform} {
		for _, http2 := range []bool{false, true} {
			if cold := timeToCard(t, platform, http2, false, 75*time.Second); cold != 5*roundTrip/2 {
				t.Errorf("%s, HTTP/2 %t: %s without a heartbeat", platform, http2, cold)
			}
			for _, quiet := range []time.Duration{75 * time.Second, 20 * time.Minute} {
				if warm := timeToCard(t, platform, http2, true, quiet); warm != roundTrip/2 {
					t.Errorf("%s, HTTP/2 %t: %s after %s", platform, http2, warm, quiet)
				}
			}
		}
	}
}

func aRequest() approval.Request {
	return approval.Request{
		Question: approval.Question{ID: "5b2f", Source: approval.SourceGate, Guard: gateguard.Presenter{}, Agent: "support-agent", Tool: "run_sql", ExpiresAt: time.Now().Add(time.Hour)},
		Route:    &approval.Route{}, Secrets: approval.Secrets{Link: "https://agents.example.com/approvals/5b2f"}, Status: approval.Status{State: approval.Open},
	}
}
