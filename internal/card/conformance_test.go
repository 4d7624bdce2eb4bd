package card_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
)

func classOf(t *testing.T, err error) approval.Class {
	t.Helper()
	failure, ok := errors.AsType[*approval.ChatError](err)
	if !ok {
		t.Fatalf("got %v, want a *relay.ChatError", err)
	}
	return failure.Class
}

func TestCardLife(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{Token: botToken, NoRateLimits: true})
		r := gateRequest(1)
		ref, _, err := chat.Post(t.Context(), p.channel, ask(r))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]string{r.Secrets.Link}, fake.Messages()[0].Links); diff != "" {
			t.Errorf("links (-want +got):\n%s", diff)
		}

		reminder := approval.Message{Kind: approval.Reminder, Key: "2", Requests: []approval.Request{r}, ReplyTo: ref, Mentions: p.mentions[:2]}
		if _, _, err := chat.Post(t.Context(), p.channel, reminder); err != nil {
			t.Fatal(err)
		}
		if m := fake.Messages()[1]; m.ReplyTo != ref.ID || !cmp.Equal(m.Pings, p.mentions[:2]) || len(m.Links) > 0 {
			t.Errorf("reminder = %+v, want a reply with two pings and no link", m)
		}

		closed := ask(in(r, approval.ClosedAtGate, nil))
		if _, err := chat.Edit(t.Context(), ref, closed); err != nil {
			t.Fatal(err)
		}
		if m := fake.Messages()[0]; m.Edits != 1 || strings.Contains(m.Raw, "kkkk") {
			t.Errorf("closed card = %+v, want one edit and no trace of the link", m)
		}

		fake.Delete(ref.ID)
		if _, err := chat.Edit(t.Context(), ref, closed); classOf(t, err) != approval.ClassDeleted {
			t.Errorf("editing a deleted card: %v", err)
		}
	})
}

func TestBriefCardsKeepDetailsOutOfChat(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		gate, ward := gateRequest(1), wardcellRequest(2)
		gate.Route = ward.Route
		byRule := &approval.Decision{Outcome: approval.Deny, Rule: "r", Result: approval.Taken}
		withReason := in(ward, approval.Decided, &approval.Decision{Outcome: approval.Deny, Reason: "private", Result: approval.Taken})
		for i, m := range []approval.Message{
			ask(gate), ask(ward), ask(gate, ward, withReason),
			{Kind: approval.Notice, Requests: []approval.Request{in(gate, approval.Decided, byRule), in(ward, approval.Decided, byRule)}},
		} {
			m.Key = strconv.Itoa(i)
			if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
				t.Fatal(err)
			}
			for _, detail := range []string{"c2VjcmV0", "private", "example.org", "DELETE", "run-8812"} {
				if strings.Contains(fake.Messages()[i].Raw, detail) {
					t.Errorf("message %d holds %q", i, detail)
				}
			}
		}
	})
}

// A sender that follows Limits and every Hold is never refused.
func TestBurstIsVisibleIn20Seconds(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		synctest.Test(t, func(t *testing.T) {
			chat, fake := p.start(t, chatfake.Options{})
			entries := len(fill(chat, 1, gateRequest))
			t.Logf("%d entries in a digest", entries)
			if entries < p.digestEntries {
				t.Errorf("a digest takes %d entries, want %d or more", entries, p.digestEntries)
			}
			start := time.Now()
			for sent := 0; sent < 256; sent += entries {
				m := ask(fill(chat, 1, func(n int) approval.Request { return gateRequest(sent + n) })...)
				m.Key, m.Mentions = strconv.Itoa(sent), p.mentions
				_, hold, err := chat.Post(t.Context(), p.channel, m)
				if err != nil {
					t.Fatal(err)
				}
				time.Sleep(max(hold.For, chat.Limits().PostsPerChannel.Per))
			}
			all := fake.Messages()
			if took := all[len(all)-1].PostedAt.Sub(start); took > 20*time.Second {
				t.Errorf("the last digest came after %v", took)
			}
		})
	})
}

func TestTooFastIsToldToWait(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		synctest.Test(t, func(t *testing.T) {
			chat, fake := p.start(t, chatfake.Options{})
			m := ask(gateRequest(1))
			var (
				hold approval.Hold
				err  error
			)
			for i := 0; err == nil && i < 10; i++ {
				m.Key = strconv.Itoa(i)
				_, hold, err = chat.Post(t.Context(), p.channel, m)
			}
			if classOf(t, err) != approval.ClassWait || fake.RateLimited() != 1 {
				t.Fatalf("got %v after %d refusals", err, fake.RateLimited())
			}
			time.Sleep(hold.For)
			if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
				t.Errorf("after a hold of %v: %v", hold.For, err)
			}
		})
	})
}

func TestFailuresMakeOneCallAndLeakNothing(t *testing.T) {
	r := gateRequest(1)
	echo := botToken + " " + r.Secrets.Link + " " + r.Preview
	for name, c := range map[string]struct {
		fault chatfake.Fault
		want  approval.Class
	}{
		"hang":          {chatfake.Fault{Hang: true}, approval.ClassRetry},
		"lost response": {chatfake.Fault{LoseResponse: true}, approval.ClassRetry},
		"502":           {chatfake.Fault{Status: 502, Body: echo}, approval.ClassRetry},
		"401":           {chatfake.Fault{Status: 401, Body: echo}, approval.ClassCredentials},
		"413":           {chatfake.Fault{Status: 413, Body: echo}, approval.ClassBody},
		"429 in HTML":   {chatfake.Fault{Status: 429, Body: "<html>" + echo}, approval.ClassWait},
		"empty success": {chatfake.Fault{Status: 200, Body: "{}"}, approval.ClassRetry},
		"bare ok":       {chatfake.Fault{Status: 200, Body: `{"ok":true}`}, approval.ClassRetry},
		"echo in JSON":  {chatfake.Fault{Status: 200, Body: `{"error":"` + echo + `","message":"` + echo + `"}`}, approval.ClassRetry},
	} {
		t.Run(name, func(t *testing.T) {
			eachPlatform(t, func(t *testing.T, p platform) {
				synctest.Test(t, func(t *testing.T) {
					chat, fake := p.start(t, chatfake.Options{})
					fake.SetFault(func(chatfake.Call) chatfake.Fault { return c.fault })
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					defer cancel()
					start := time.Now()
					_, hold, err := chat.Post(ctx, p.channel, ask(r))
					if got := classOf(t, err); got != c.want || (hold.For > 0) != (got == approval.ClassWait) {
						t.Errorf("got %s (%v) with %+v, want %s", got, err, hold, c.want)
					}
					if took := time.Since(start); fake.Calls() != 1 || (took > 0) != c.fault.Hang {
						t.Errorf("made %d calls in %v", fake.Calls(), took)
					}
					for _, secret := range []string{botToken, "kkkk", r.Preview} {
						if strings.Contains(err.Error(), secret) {
							t.Errorf("the error holds %q: %v", secret, err)
						}
					}
				})
			})
		})
	}
}

func TestWrongTokenAndChannel(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		for want, opts := range map[approval.Class]chatfake.Options{
			approval.ClassCredentials: {Token: "another"},
			approval.ClassChannel:     {Channels: []string{p.other}},
		} {
			chat, _ := p.start(t, opts)
			if _, _, err := chat.Post(t.Context(), p.channel, ask(gateRequest(1))); classOf(t, err) != want {
				t.Errorf("got %v, want class %s", err, want)
			}
		}
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		calls := 0
		client := chatfake.Client(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls++
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}))
		client.CheckRedirect = nil
		if _, _, err := p.client(client).Post(t.Context(), p.channel, ask(gateRequest(1))); err == nil || calls != 1 {
			t.Errorf("got %v after %d calls, want an error after one", err, calls)
		}
	})
}

// cannedSuccess answers without a fake's work, so that a benchmark measures only the adapter.
type cannedSuccess struct{}

func (cannedSuccess) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	_, _ = w.WriteString(`{"ok":true,"channel":"C0OPS","ts":"1.2","id":"1"}`)
	return w.Result(), nil
}

func BenchmarkAdapters(b *testing.B) {
	for _, p := range platforms {
		chat, r := p.client(&http.Client{Transport: cannedSuccess{}}), gateRequest(1)
		b.Run(p.name+"/share", func(b *testing.B) {
			for b.Loop() {
				chat.Share(&r)
			}
		})
		for _, e := range []example{{"card", ask(r)}, {"digest", ask(fill(chat, 1, gateRequest)...)}} {
			b.Run(p.name+"/"+e.name, func(b *testing.B) {
				for b.Loop() {
					if _, _, err := chat.Post(b.Context(), p.channel, e.message); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
