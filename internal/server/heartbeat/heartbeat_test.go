package heartbeat_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/discord"
	"gaterelay/internal/server/heartbeat"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
	"gaterelay/slack"
)

// patient is one platform's fake, under a heartbeat on fake time.
type patient struct {
	*testing.T
	*chatfake.Server
	monitor *heartbeat.Monitor
	log     rig.Log
	revoked chatfake.Fault
}

func onBoth(t *testing.T, test func(p *patient)) {
	for _, name := range []string{slack.Platform, discord.Platform} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &patient{T: t, Server: chatfake.NewSlack(chatfake.Options{}), revoked: chatfake.Fault{Code: "token_revoked"}}
				var client heartbeat.TokenChecker = slack.New(slack.Config{Token: "a-token", HTTP: chatfake.Client(p.Server)})
				if name == discord.Platform {
					p.Server, p.revoked = chatfake.NewDiscord(chatfake.Options{}), chatfake.Fault{Status: http.StatusUnauthorized}
					client = discord.New(discord.Config{Token: "a-token", HTTP: chatfake.Client(p.Server)})
				}
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				p.monitor = heartbeat.Start(ctx, map[string]heartbeat.TokenChecker{"chat": client}, slog.New(slog.NewTextHandler(&p.log, nil)))
				p.monitor.AwaitFirstBeats()
				test(p)
				if strings.Contains(p.log.String(), "a-token") || len(p.Messages()) > 0 {
					t.Errorf("%d messages, and the log:\n%s", len(p.Messages()), &p.log)
				}
			})
		})
	}
}

// suffers has every call meet a fault for a while, and returns how many there were.
func (p *patient) suffers(fault chatfake.Fault, d time.Duration) int {
	before := p.Calls()
	p.SetFault(func(chatfake.Call) chatfake.Fault { return fault })
	time.Sleep(d)
	synctest.Wait()
	return p.Calls() - before
}

func (p *patient) is(want heartbeat.Health, logged string, times int) {
	p.Helper()
	if got := p.monitor.Health()["chat"]; got != want || p.monitor.AllRejected() != want.TokenRejected {
		p.Errorf("the platform is %+v, want %+v", got, want)
	}
	if got := strings.Count(p.log.String(), logged); got != times {
		p.Errorf("the log says %q %d times, want %d:\n%s", logged, got, times, &p.log)
	}
}

var healthy chatfake.Fault

func TestAHealthyPlatformIsCalledTwiceAMinuteInSilence(t *testing.T) {
	onBoth(t, func(p *patient) {
		if calls := p.suffers(healthy, time.Hour); calls != 120 {
			p.Errorf("%d calls in an hour", calls)
		}
		p.is(heartbeat.Health{Up: true}, "\n", 1)
	})
}

func TestARevokedTokenIsFoundAndThenLeftAlone(t *testing.T) {
	onBoth(t, func(p *patient) {
		p.suffers(p.revoked, heartbeat.Interval)
		p.is(heartbeat.Health{TokenRejected: true}, `level=ERROR msg="token rejected" platform=chat`, 1)
		if calls := p.suffers(p.revoked, time.Hour); calls > 8 {
			p.Errorf("%d calls in an hour with a revoked token", calls)
		}
		p.suffers(chatfake.Fault{Status: http.StatusBadGateway}, 10*time.Minute)
		p.is(heartbeat.Health{TokenRejected: true}, "token accepted", 1)
		p.suffers(healthy, heartbeat.Interval)
		p.is(heartbeat.Health{Up: true}, "token accepted", 2)
	})
}

func TestAnOutageIsLoggedOnceAndABlipNever(t *testing.T) {
	onBoth(t, func(p *patient) {
		p.suffers(chatfake.Fault{Status: http.StatusBadGateway}, heartbeat.Interval)
		p.is(heartbeat.Health{}, "ERROR", 0)
		p.suffers(healthy, 5*time.Second)
		p.is(heartbeat.Health{Up: true}, "\n", 1)

		p.suffers(chatfake.Fault{Hang: true}, time.Hour)
		p.is(heartbeat.Health{}, "ERROR", 1)
		p.suffers(healthy, 40*time.Second)
		p.is(heartbeat.Health{Up: true}, "token accepted", 2)
	})
}

func TestARateLimitSlowsTheBeat(t *testing.T) {
	onBoth(t, func(p *patient) {
		if calls := p.suffers(chatfake.Fault{RetryAfter: time.Minute}, 10*time.Minute); calls != 4 {
			p.Errorf("%d calls in ten minutes", calls)
		}
		p.is(heartbeat.Health{}, "token rejected", 0)
	})
}
