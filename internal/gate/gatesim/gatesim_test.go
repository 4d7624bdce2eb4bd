package gatesim_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
)

// receiver answers a webhook in memory with a status, or hangs for 0.
type receiver func(*http.Request) int

func (f receiver) RoundTrip(r *http.Request) (*http.Response, error) {
	if status := f(r); status != 0 {
		return &http.Response{StatusCode: status, Body: http.NoBody}, nil
	}
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func accept(*http.Request) int { return http.StatusOK }

func newGate(t *testing.T, cfg gatesim.Config, hook receiver) *gatesim.Gate {
	t.Helper()
	cfg.WebhookURL, cfg.PublicURL, cfg.HTTP = "https://relay.example.com/gate", "https://gate.example.com/base/", &http.Client{Transport: hook}
	g, err := gatesim.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func raise(t *testing.T, g *gatesim.Gate, ticket gatesim.Ticket) (*gatesim.Approval, gatesim.Payload) {
	t.Helper()
	a, p, err := g.Raise(t.Context(), ticket)
	if err != nil {
		t.Fatal(err)
	}
	return a, p
}

// call is a GET, or with a form a POST.
func call(g *gatesim.Gate, link, form string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodGet, link, nil)
	if form != "" {
		r = httptest.NewRequest(http.MethodPost, link, strings.NewReader(form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	w := httptest.NewRecorder()
	g.ServeHTTP(w, r)
	return w
}

func TestPayloadIsShapedLikeDotNet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var body []byte
		g := newGate(t, gatesim.Config{Secret: "shared", SecretHeader: "X-Signature", HMAC: true}, func(r *http.Request) int {
			body, _ = io.ReadAll(r.Body)
			mac := hmac.New(sha256.New, []byte("shared"))
			mac.Write(body)
			if r.ContentLength != -1 || r.Header.Get("X-Signature") != "sha256="+hex.EncodeToString(mac.Sum(nil)) {
				t.Errorf("length %d, headers %v", r.ContentLength, r.Header)
			}
			return http.StatusOK
		})
		_, sent := raise(t, g, gatesim.Ticket{Preview: `<"é😀\+\`})
		for _, want := range []string{`"2000-01-01T00:30:00.0000000\u002B00:00"`, `"\u003C\u0022\u00E9\uD83D\uDE00\\\u002B\\"`} {
			if !strings.Contains(string(body), want) {
				t.Errorf("no %s in %s", want, body)
			}
		}
		var got gatesim.Payload
		if err := json.Unmarshal(body, &got); err != nil || !cmp.Equal(sent, got) {
			t.Errorf("%v\n%s", err, cmp.Diff(sent, got))
		}
	})
}

func TestOnlyTransientFailuresAreRetried(t *testing.T) {
	for status, attempts := range map[int]int{400: 1, 401: 1, 424: 1, 408: 3, 429: 3, 503: 3, 0: 1} {
		synctest.Test(t, func(t *testing.T) {
			g := newGate(t, gatesim.Config{}, func(*http.Request) int { return status })
			start := time.Now()
			v, err := g.Escalate(t.Context(), gatesim.Ticket{})
			want := gatesim.Verdict{ID: v.ID, Outcome: approval.Deny, Delivery: gatesim.Delivery{Attempts: attempts, WebhookStatus: status}}
			took := time.Since(start)
			if !errors.Is(err, gatesim.ErrUndelivered) || v != want || g.Pending() != 0 || took > 5*time.Second || attempts == 3 && took < 800*time.Millisecond {
				t.Errorf("%d: %+v, %v after %s", status, v, err, took)
			}
		})
	}
}

func TestCapAndTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gatesim.Config{MaxPending: 1}, accept)
		start := time.Now()
		first, _ := raise(t, g, gatesim.Ticket{})
		if v, err := g.Escalate(t.Context(), gatesim.Ticket{}); !errors.Is(err, gatesim.ErrFull) || v.Attempts != 0 {
			t.Errorf("past the cap: %+v, %v", v, err)
		}
		if v, err := first.Wait(t.Context()); !errors.Is(err, gatesim.ErrTimeout) || v.Answered || v.Outcome != approval.Deny || time.Since(start) != 10*time.Minute {
			t.Errorf("unanswered: %+v, %v", v, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := g.Escalate(ctx, gatesim.Ticket{}); !errors.Is(err, context.DeadlineExceeded) || g.Pending() != 0 {
			t.Errorf("abandoned: %v", err)
		}
	})
}

func TestEveryDeadLinkLooksTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gatesim.Config{TokenLifetime: time.Minute}, accept)
		_, expired := raise(t, g, gatesim.Ticket{})
		time.Sleep(time.Minute)
		_, used := raise(t, g, gatesim.Ticket{})
		call(g, used.DecisionURL, "outcome=deny&token="+used.Token)
		_, live := raise(t, g, gatesim.Ticket{})

		want := call(g, live.DecisionURL+"0?t="+live.Token, "")
		for name, got := range map[string]*httptest.ResponseRecorder{
			"expired":          call(g, expired.ReviewURL, ""),
			"used":             call(g, used.ReviewURL, ""),
			"replayed":         call(g, used.DecisionURL, "outcome=approve&token="+used.Token),
			"another's token":  call(g, live.DecisionURL+"?t="+used.Token, ""),
			"malformed":        call(g, live.DecisionURL+"/%00", ""),
			"token in the URL": call(g, live.ReviewURL+"&token="+live.Token, "outcome=approve"),
		} {
			if got.Code != http.StatusNotFound || got.Body.String() != want.Body.String() || !cmp.Equal(got.Header(), want.Header()) {
				t.Errorf("%s: status %d, or another page", name, got.Code)
			}
		}
		if got := call(g, live.DecisionURL, "outcome=once&token="+live.Token); got.Code != http.StatusBadRequest || call(g, live.ReviewURL, "").Code != http.StatusOK {
			t.Errorf("an unknown outcome gave %d, or used up the token", got.Code)
		}
	})
}

func TestOneOfManyDecisionsCounts(t *testing.T) {
	g := newGate(t, gatesim.Config{}, accept)
	a, p := raise(t, g, gatesim.Ticket{})
	var (
		wg     sync.WaitGroup
		winner atomic.Pointer[approval.Outcome]
	)
	for i := range 30 {
		wg.Go(func() {
			outcome := p.Outcomes[i%3]
			if call(g, p.DecisionURL, "token="+p.Token+"&outcome="+string(outcome)).Code == http.StatusOK && winner.Swap(&outcome) != nil {
				t.Error("a second decision was taken")
			}
		})
	}
	wg.Wait()
	if v, err := a.Wait(t.Context()); err != nil || !v.Answered || v.Outcome != *winner.Load() {
		t.Errorf("the agent heard %+v, %v", v, err)
	}
}

func TestPageMasksAndCaps(t *testing.T) {
	key := "ghp" + "_" + strings.Repeat("aB3", 12)
	g := newGate(t, gatesim.Config{}, accept)
	_, p := raise(t, g, gatesim.Ticket{Preview: key + " one\ntwo " + strings.Repeat("x", 5000)})
	w := call(g, p.ReviewURL, "")
	for _, banned := range []string{key, "one\ntwo", strings.Repeat("x", 500)} {
		if w.Code != http.StatusOK || strings.Contains(w.Body.String(), banned) {
			t.Errorf("status %d, or the page holds %.20q", w.Code, banned)
		}
	}
}

func TestGuardsOnTheEndpoint(t *testing.T) {
	for wantGET, cfg := range map[int]gatesim.Config{200: {Secret: "shared", RequireInboundSecret: true}, 401: {Authorization: "Bearer x"}} {
		g := newGate(t, cfg, accept)
		_, p := raise(t, g, gatesim.Ticket{})
		get, post := call(g, p.ReviewURL, "").Code, call(g, p.DecisionURL, "outcome=approve&token="+p.Token).Code
		if get != wantGET || post != http.StatusUnauthorized || g.Pending() != 1 {
			t.Errorf("%+v: GET %d, POST %d", cfg, get, post)
		}
	}
	if _, err := gatesim.New(gatesim.Config{}); err == nil {
		t.Error("an empty configuration was accepted")
	}
}
