package relay_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

// reread returns a request whose form has been parsed, with its body put back.
func reread(r *http.Request) *http.Request {
	fresh := r.Clone(r.Context())
	fresh.Body, fresh.Form, fresh.PostForm = io.NopCloser(strings.NewReader(r.PostForm.Encode())), nil, nil
	return fresh
}

// spyChat passes every call on, and keeps the requests of the latest edit.
type spyChat struct {
	approval.Chat
	mu     sync.Mutex
	edited []approval.Request
}

func (s *spyChat) Edit(ctx context.Context, ref approval.Ref, m approval.Message) (approval.Hold, error) {
	s.mu.Lock()
	s.edited = slices.Clone(m.Requests)
	s.mu.Unlock()
	return s.Chat.Edit(ctx, ref, m)
}

func TestSecretsAreErasedFromMemoryAtTheClose(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		spy := &spyChat{Chat: w.chats[onSlack.Platform]}
		w.chats[onSlack.Platform] = spy
		w.crash(0)
		ticket := deletion
		ticket.Preview = "PGPASSWORD=Granite77Lake psql orders"
		w.raised(ticket, http.StatusOK)
		w.choose(w.only().Links[0], ana, approval.Deny, nil)
		sleep(time.Minute)
		if len(spy.edited) != 1 || spy.edited[0].State != approval.Decided || spy.edited[0].Secrets != (approval.Secrets{}) {
			w.Errorf("the closed card was drawn from %+v", spy.edited)
		}
	})
}

// preloadedStore adds open requests to what a store holds.
type preloadedStore struct {
	journal.Store
	requests []approval.Request
}

func (s preloadedStore) Load(context.Context, time.Time) (journal.Snapshot, error) {
	return journal.Snapshot{Requests: s.requests, LastSeq: int64(len(s.requests))}, nil
}

func (preloadedStore) RecentlyClosed(context.Context, time.Time) iter.Seq2[approval.Request, error] {
	return func(func(approval.Request, error) bool) {}
}

func (preloadedStore) Commit(context.Context, *journal.Batch) error { return nil }

func TestTheRelayRefusesPastItsLimits(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]struct {
		requests int
		preview  string
	}{"50,000 requests": {50_000, ""}, "512 MiB of text": {512, strings.Repeat("x", 1<<20)}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, setup{noWatch: true}, func(w *world) {
				open, nowhere := make([]approval.Request, limit.requests-1), &approval.Route{}
				for i := range open {
					open[i] = approval.Request{
						Seq: int64(i + 1), Route: nowhere, Status: approval.Status{State: approval.Open, Admission: approval.Acknowledged},
						Question: approval.Question{ID: fmt.Sprint(i), Source: approval.SourceGate, Preview: limit.preview, ExpiresAt: time.Now().Add(time.Hour)},
					}
				}
				w.wrapStore = func(s journal.Store) journal.Store { return preloadedStore{s, open} }
				w.crash(0)
				last := payloadFor("last", time.Hour)
				last.Preview = limit.preview
				must(w.submit(last))
				if _, err := w.submit(payloadFor("one-too-many", time.Hour)); !errors.Is(err, relay.ErrFull) {
					w.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestAnExpiredLinkOpensNothingEvenWhileADecisionIsOnItsWay(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		must(w.submit(payloadFor("a", time.Minute)))
		link := w.only().Links[0]
		w.intercept(http.MethodPost, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		sleep(59 * time.Second)
		go func() {
			_, _ = w.relay().Decide(w.Context(), relay.Ballot{Visit: visit(link, ana), Outcome: approval.Approve})
		}()
		sleep(1500 * time.Millisecond)
		w.isIn("a", approval.Open)
		if view, err := w.relay().Review(w.Context(), visit(link, ben)); !errors.Is(err, relay.ErrClosed) || view.Tool != "" {
			w.Errorf("got %q, %v", view.Tool, err)
		}
		w.choose(link, ben, approval.Deny, relay.ErrClosed)
	})
}

func TestOnlyItsAuthorResendsADecisionAndOnlyWithTheSameOutcome(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		w.raised(deletion, http.StatusOK)
		link := w.only().Links[0]
		w.intercept(http.MethodPost, answering(http.StatusUnauthorized))
		posts := func(want int) {
			w.Helper()
			if got := len(w.gateCalls.of(http.MethodPost)); got != want {
				w.Errorf("%d posts to Gate, want %d", got, want)
			}
		}
		w.choose(link, ana, approval.Deny, nil)
		w.choose(link, ana, approval.Approve, relay.ErrDeciding)
		w.choose(link, ana, approval.StopRun, relay.ErrDeciding)
		w.choose(link, ben, approval.Deny, nil)
		posts(1)
		w.choose(link, ana, approval.Deny, nil)
		posts(2)
	})
}

func TestAnAlwaysDoesNotCoverWhatOnlyLooksTheSameOnceMasked(t *testing.T) {
	t.Parallel()
	const first, second = "ghp_" + "aaaaaaaaaa1111111111bbbbbbbbbb222222", "ghp_" + "cccccccccc3333333333dddddddddd444444"
	for outcome, destination := range map[approval.Outcome]func(string) (host, path string){
		approval.AlwaysHost:    func(token string) (string, string) { return token + ".example.com", "/" },
		approval.AlwaysRequest: func(token string) (string, string) { return "a.example.com", "/" + token },
	} {
		inWorld(t, withTeams, func(w *world) {
			for _, token := range []string{first, second} {
				host, path := destination(token)
				w.asked(question(token[4:8], "run", host, path))
			}
			if a, b := w.stored("aaaa").Network, w.stored("cccc").Network; *a != *b {
				w.Fatalf("masked, they differ: %+v and %+v", a, b)
			}
			w.press("aaaa", ana, relay.Ballot{Outcome: outcome}, nil)
			w.isIn("cccc", approval.Open)
		})
	}
}

func TestNoCapIsRefundedWhileAResultIsInDoubt(t *testing.T) {
	t.Parallel()
	inWorld(t, withRules, func(w *world) {
		w.intercept(http.MethodPost, answering(http.StatusBadGateway))
		for range 2 {
			e := w.raised(calling("capped"), http.StatusOK)
			sleep(10 * time.Second)
			if got := w.stored(e.ID); got.Decision != nil {
				w.Fatalf("the approval was not handed back: %+v", got.Decision)
			}
		}
		w.atGate.Store(nil)
		w.pending(calling("capped"))
		w.crash(0)
		w.pending(calling("capped"))
	})
}

func TestALinkCannotFloodTheAuditLog(t *testing.T) {
	t.Parallel()
	inWorld(t, twoPeople, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		link, want := w.only().Links[0], []string{"received", "posted"}
		for i := range 300 {
			stranger := approval.Person{Email: fmt.Sprintf("stranger%d@example.org", i/2)}
			if view, err := w.relay().Review(w.Context(), visit(link, stranger)); !errors.Is(err, relay.ErrNotApprover) || view.Tool != "" {
				w.Fatalf("got %q, %v", view.Tool, err)
			}
			if i < 200 && i%2 == 0 {
				want = append(want, "forbidden "+stranger.Email)
			}
		}
		w.audited(e.ID, want...)
	})
}

func TestEveryFieldOfAQuestionIsMasked(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		const leak = "password=Granite77Lake"
		p := payloadFor("gate", time.Hour)
		p.AgentID, p.RunID, p.ToolName, p.Preview, p.Findings = leak, leak, leak, leak, []gatesim.Finding{{RuleID: leak, Action: leak, Detail: leak}}
		must(w.submit(p))
		q := question("wardcell", leak, leak, leak)
		q.Network.Domain, q.Network.Method, q.Network.Zone = leak, leak, leak
		w.asked(q)
		for _, id := range []string{"gate", "wardcell"} {
			if stored := must(json.Marshal(w.stored(id))); strings.Contains(string(stored), "Granite") {
				w.Errorf("stored %s", stored)
			}
		}
	})
}

func TestACallsKeyCannotBeGuessedAndCoversItsRoute(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: "routes: [{name: other, match: {run: b}, to: [default]}]"}, func(w *world) {
		first, repeat, routed := w.stored(w.pending(inRun("build", "a")).ID), w.stored(w.pending(inRun("build", "c")).ID), w.stored(w.pending(inRun("build", "b")).ID)
		w.cfg.HashKey = []byte("another relay's key")
		w.crash(0)
		rekeyed := w.stored(w.pending(inRun("build", "a")).ID)
		if !first.SameCall(&repeat) || first.SameCall(&routed) || first.SameCall(&rekeyed) {
			w.Errorf("keys: first %x, repeat %x, on another route %x, under another key %x", first.Call, repeat.Call, routed.Call, rekeyed.Call)
		}
	})
}

func TestAPageIsGivenNoSecretAndAnOutsiderNoOffers(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.raised(calling("build"), http.StatusOK)
		link := w.only().Links[0]
		w.pending(calling("email"))
		if view := must(w.relay().Review(w.Context(), visit(link, ana))); view.Secrets != (approval.Secrets{}) || view.ID != e.ID {
			w.Errorf("the page is given %+v", view.Secrets)
		}
		if view, _ := w.relay().Review(w.Context(), visit(link, outsider)); view.Waiting > 0 || view.Next != "" {
			w.Errorf("an outsider's view leads on: %+v", view)
		}
	})
}

func TestAStoredFingerprintIsKeyedAndFormat1sStillMatches(t *testing.T) {
	t.Parallel()
	// What format 1 stored for this question: the first half of a SHA-256 of its fields.
	q, content := question("q", "run", "a.example.com", "/x"), ""
	for _, field := range []string{"wardcell", "sandbox", "run", "", "", "", "", "", "0", "a.example.com", "443", "http", "GET", "/x", "", "once", "always_request", "always_host", "deny"} {
		content += string(rune(len(field))) + field
	}
	sum := sha256.Sum256([]byte(content))
	plain := approval.Fingerprint(sum[:])

	inWorld(t, setup{}, func(w *world) {
		q.ExpiresAt = time.Now().Add(time.Hour)
		w.asked(q)
		open := must(w.session.Load(w.Context(), time.Now())).Requests
		if open[0].Fingerprint == plain {
			w.Error("the database alone lets someone test guesses at the question")
		}
		open[0].Fingerprint, open[0].Call = plain, approval.CallKey{}
		w.wrapStore = func(s journal.Store) journal.Store { return preloadedStore{s, open} }
		w.crash(0)
		w.asked(q)
	})
}
