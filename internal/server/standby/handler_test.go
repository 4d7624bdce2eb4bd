package standby_test

import (
	"context"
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

	"gaterelay/internal/httpx"
	"gaterelay/internal/server/standby"
	"gaterelay/relay"
)

func scenario(t *testing.T, name string, run func(*testing.T, *cluster)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { run(t, newCluster()) }) })
}

func TestTakeover(t *testing.T) {
	const served = "/gate body from " + clientAddress + " held 2s"
	before := map[string]func(*cluster){
		"nobody":               func(*cluster) {},
		"not yet active":       func(c *cluster) { c.leader = "http://b" },
		"itself, not active":   func(c *cluster) { c.leader = "http://a" },
		"stopped engine":       func(c *cluster) { c.elect("b", stoppedEngine) },
		"frozen leader":        func(c *cluster) { c.elect("b", frozen) },
		"killed leader":        func(c *cluster) { c.elect("b", echo); c.wire = failAt("b", errRefused) },
		"leader killed midway": func(c *cluster) { c.elect("b", echo); c.wire = failAt("b", io.ErrUnexpectedEOF) },
	}
	for name, prepare := range before {
		for _, successor := range []string{"a", "c"} {
			scenario(t, name+" then "+successor, func(t *testing.T, c *cluster) {
				prepare(c)
				c.electAfter(2*time.Second, successor, echo)
				call(t, c.a, "/gate").want(t, http.StatusOK, served, 2*time.Second)
			})
		}
		scenario(t, name+" for good", func(t *testing.T, c *cluster) {
			prepare(c)
			call(t, c.a, "/gate/").want(t, http.StatusServiceUnavailable, "relay", relay.DeliveryBudget)
		})
	}

	scenario(t, "own engine stops", func(t *testing.T, c *cluster) {
		c.elect("a", stoppedEngine)
		time.AfterFunc(time.Second, c.a.Deactivate)
		c.electAfter(2*time.Second, "b", echo)
		got := call(t, c.a, "/gate")
		got.want(t, http.StatusOK, served, 2*time.Second)
		equal(t, got.Body.String(), served)
		equal(t, got.Header().Get("Retry-After"), "")
	})
}

// failAt fails each call to a relay once its body has left.
func failAt(host string, err error) func(*http.Request) error {
	return func(r *http.Request) error {
		if r.URL.Host == host {
			_, _ = io.Copy(io.Discard, r.Body)
			return err
		}
		return nil
	}
}

func TestQuickRefusals(t *testing.T) {
	scenario(t, "database down", func(t *testing.T, c *cluster) {
		c.storeErr = errors.New("down")
		call(t, c.a, "/gate").want(t, http.StatusServiceUnavailable, "database", 500*time.Millisecond)
	})
	scenario(t, "alone", func(t *testing.T, _ *cluster) {
		alone := standby.NewHandler(standby.Config{SealKey: sealKey, Routes: routes()})
		call(t, alone, "/gate").want(t, http.StatusServiceUnavailable, "database", 500*time.Millisecond)
		time.AfterFunc(200*time.Millisecond, func() { alone.Activate(http.HandlerFunc(echo)) })
		call(t, alone, "/gate").want(t, http.StatusOK, "body", 200*time.Millisecond)
		alone.Activate(http.HandlerFunc(stoppedEngine))
		call(t, alone, "/gate").want(t, http.StatusServiceUnavailable, "stopped", 0)
	})
	scenario(t, "a final 503", func(t *testing.T, c *cluster) {
		c.elect("b", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "full", http.StatusServiceUnavailable) })
		call(t, c.a, "/gate").want(t, http.StatusServiceUnavailable, "full", 0)
		call(t, c.b, "/gate").want(t, http.StatusServiceUnavailable, "full", 0)
	})
	scenario(t, "oversized", func(t *testing.T, c *cluster) {
		post(t.Context(), c.a, "/gate", make([]byte, httpx.MaxBody+1)).want(t, http.StatusRequestEntityTooLarge, "limit", 0)
	})
}

func TestPeopleGetAPageInAnOutage(t *testing.T) {
	const html, unknown = "text/html; charset=utf-8", "may or may not have counted"
	scenario(t, "database down", func(t *testing.T, c *cluster) {
		c.storeErr = errors.New("down")
		decision := call(t, c.a, "/review/1")
		decision.want(t, http.StatusServiceUnavailable, unknown, 500*time.Millisecond)
		look := httptest.NewRecorder()
		c.a.ServeHTTP(look, httptest.NewRequest(http.MethodGet, "/review/1?t=x", nil))
		result{ResponseRecorder: look}.want(t, http.StatusServiceUnavailable, "Reload this page", 0)
		for _, h := range []http.Header{decision.Header(), look.Header()} {
			equal(t, []string{h.Get("Content-Type"), h.Get("Cache-Control")}, []string{html, "no-store"})
		}
		equal(t, call(t, c.a, "/gate").Header().Get("Content-Type"), "application/problem+json")
	})
	scenario(t, "answer lost", func(t *testing.T, c *cluster) {
		c.elect("b", echo)
		c.wire = failAt("b", io.ErrUnexpectedEOF)
		got := call(t, c.a, "/review/1")
		got.want(t, http.StatusBadGateway, unknown, 0)
		equal(t, got.Header().Get("Content-Type"), html)
	})
}

func TestFloodIsBounded(t *testing.T) {
	scenario(t, "large calls", func(t *testing.T, c *cluster) {
		var calls sync.WaitGroup
		var refused atomic.Int32
		large := make([]byte, httpx.MaxBody)
		for range 40 {
			calls.Go(func() {
				if post(t.Context(), c.a, "/gate", large).took == 0 {
					refused.Add(1)
				}
			})
			synctest.Wait()
		}
		c.electAfter(time.Second, "b", func(http.ResponseWriter, *http.Request) {})
		call(t, c.a, "/gate").want(t, http.StatusOK, "", time.Second)
		calls.Wait()
		equal(t, refused.Load(), 8)
		if c.lookups > 12 {
			t.Errorf("%d lookups in a second", c.lookups)
		}
	})
}

func TestDecisionIsRepeatedOnlyIfUnread(t *testing.T) {
	for failure, want := range map[error]int{errRefused: http.StatusOK, io.ErrUnexpectedEOF: http.StatusBadGateway} {
		scenario(t, failure.Error(), func(t *testing.T, c *cluster) {
			c.elect("b", echo)
			c.wire = failAt("b", failure)
			c.electAfter(time.Second, "c", echo)
			equal(t, call(t, c.a, "/review/1").Code, want)
		})
	}
}

func TestOnlyARouteThatSaysSoIsRepeated(t *testing.T) {
	for path, want := range map[string]int{
		"/gate": http.StatusOK, "/wardcell/ask": http.StatusOK, "/wardcell/wait": http.StatusOK, "/wardcell/end": http.StatusOK,
		"/undeclared": http.StatusBadGateway, "/unknown": http.StatusBadGateway,
	} {
		scenario(t, path, func(t *testing.T, c *cluster) {
			c.elect("b", echo)
			c.wire = failAt("b", io.ErrUnexpectedEOF)
			c.electAfter(time.Second, "c", echo)
			equal(t, call(t, c.a, path).Code, want)
		})
	}
}

func TestDecisionOutlastsHandover(t *testing.T) {
	for want, oldLeader := range map[int]http.HandlerFunc{
		http.StatusOK:         func(http.ResponseWriter, *http.Request) { <-time.After(time.Second) },
		http.StatusBadGateway: frozen,
	} {
		scenario(t, http.StatusText(want), func(t *testing.T, c *cluster) {
			c.elect("b", oldLeader)
			c.electAfter(100*time.Millisecond, "c", stoppedEngine)
			equal(t, call(t, c.a, "/review/1").Code, want)
		})
	}
}

// A stopping relay closes connections on which a call may just be arriving.
func TestADecisionIsSentAgainOnlyIfTheLeaderNeverAskedForIt(t *testing.T) {
	for want, beforeClosing := range map[int]func(*http.Request){
		http.StatusOK:         func(*http.Request) {},
		http.StatusBadGateway: func(r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) },
	} {
		next := standby.NewHandler(standby.Config{SealKey: sealKey})
		next.Activate(http.HandlerFunc(echo))
		var closed atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if closed.Swap(true) {
				next.ServeHTTP(w, r)
				return
			}
			beforeClosing(r)
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_ = conn.Close()
			}
		}))
		defer server.Close()
		client, err := httpx.NewClient()
		if err != nil {
			t.Fatal(err)
		}
		forwarder := standby.NewHandler(standby.Config{
			SealKey: sealKey, HTTP: client, Routes: routes(), Leader: func(context.Context) (string, error) { return server.URL, nil },
		})
		equal(t, call(t, forwarder, "/review/1").Code, want)
	}
}

func TestLongPoll(t *testing.T) {
	scenario(t, "outlasts the budget", func(t *testing.T, c *cluster) {
		c.elect("b", func(w http.ResponseWriter, r *http.Request) { <-time.After(25 * time.Second); echo(w, r) })
		call(t, c.a, "/wardcell/wait").want(t, http.StatusOK, "body", 25*time.Second)
	})
	scenario(t, "ends with its caller", func(t *testing.T, c *cluster) {
		c.elect("b", frozen)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		post(ctx, c.a, "/wardcell/wait", nil).want(t, http.StatusServiceUnavailable, "cancelled", 10*time.Second)
	})
}

func TestChangedCallIsRefused(t *testing.T) {
	for name, change := range map[string]func(*http.Request){
		"method":          func(r *http.Request) { r.Method = http.MethodPut },
		"path":            func(r *http.Request) { r.URL.Path = "/review/2" },
		"query":           func(r *http.Request) { r.URL.RawQuery = "t=1" },
		"body":            func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader("other")) },
		"identity":        func(r *http.Request) { r.Header.Set(identityHeader, "b@example.com") },
		"second identity": func(r *http.Request) { r.Header.Add(identityHeader, "b@example.com") },
		"claim":           func(r *http.Request) { r.Header.Set("Relay-Forwarded", "A"+r.Header.Get("Relay-Forwarded")) },
		"empty proof":     func(r *http.Request) { r.Header.Set("Relay-Forwarded", "") },
		"stale":           func(*http.Request) { <-time.After(31 * time.Second) },
	} {
		scenario(t, name, func(t *testing.T, c *cluster) {
			c.elect("b", echo)
			c.wire = func(r *http.Request) error { change(r); return nil }
			equal(t, call(t, c.a, "/review/1").Code, http.StatusForbidden)
		})
	}
	scenario(t, "another seal key", func(t *testing.T, c *cluster) {
		c.elect("b", echo)
		stranger := standby.NewHandler(standby.Config{SealKey: "other" + sealKey, Leader: c.lookup, HTTP: &http.Client{Transport: c}})
		call(t, stranger, "/gate").want(t, http.StatusForbidden, "RELAY_SEAL_KEY", 0)
	})
}

func TestForwardingOverHTTP(t *testing.T) {
	leader := standby.NewHandler(standby.Config{SealKey: sealKey, IdentityHeader: identityHeader})
	leader.Activate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"host=" + r.Host, "who=" + r.Header.Get(identityHeader)}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusSeeOther)
		echo(w, r)
	}))
	server := httptest.NewServer(leader)
	defer server.Close()
	forwarder := standby.NewHandler(standby.Config{
		SealKey: sealKey, IdentityHeader: identityHeader, HTTP: server.Client(),
		Leader: func(context.Context) (string, error) { return server.URL + "/", nil },
	})

	const uri = "/review/a%2Fb?t=x%20y;z"
	got := call(t, forwarder, uri)
	equal(t, got.Code, http.StatusSeeOther)
	equal(t, got.Header()["Set-Cookie"], []string{"host=example.com", "who=a@example.com"})
	if want := uri + " body from " + clientAddress; !strings.HasPrefix(got.Body.String(), want) {
		t.Errorf("got %q, want %q", got.Body, want)
	}
}
