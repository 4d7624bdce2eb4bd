package plugin_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/wardcell/plugin"
	"gaterelay/relay"
)

const approvedOnce = `{"approved":true,"scope":"once"}`

func TestAnswers(t *testing.T) {
	decided := func(d approval.Decision) approval.Status {
		return approval.Status{State: approval.Decided, Decision: &d}
	}
	ana := []approval.Vote{{By: "ana@example.com"}}
	for want, status := range map[string]approval.Status{
		approvedOnce: decided(approval.Decision{Outcome: approval.Once}),
		`{"approved":true,"scope":"always","applies_to":"request","by":"ana@example.com"}`: decided(approval.Decision{Outcome: approval.AlwaysRequest, Votes: ana}),
		`{"approved":true,"scope":"always","applies_to":"host","by":"ana@example.com"}`:    decided(approval.Decision{Outcome: approval.AlwaysHost, Votes: ana}),
		`{"approved":false,"by":"ana@example.com","reason":"not this host"}`:               decided(approval.Decision{Outcome: approval.Deny, Votes: ana, Reason: "not this host"}),
		`{"approved":false}`: decided(approval.Decision{Outcome: approval.Deny}),
		`{"approved":false,"by":"rule:halt","reason":"refused by the relay's rule halt"}`: decided(approval.Decision{Outcome: approval.StopRun, Rule: "halt"}),
		`{"approved":false,"reason":"the question closed unanswered: withdrawn"}`:         {State: approval.Withdrawn},
		`{"approved":false,"reason":"nobody answered"}`:                                   {State: approval.Expired, Cause: "nobody answered", Decision: &approval.Decision{Outcome: approval.Once, Votes: ana}},
	} {
		inBubble(t, want, func(t *testing.T, srv *server) {
			box := startSandbox(t, srv.config())
			box.ask(`"q"`, "example.org")
			time.Sleep(time.Hour + time.Second)
			closedAt := time.Now()
			srv.about(t, "example.org").close(status)
			box.expectResult(`"q"`, want)
			if late := time.Since(closedAt); late != 0 {
				t.Errorf("the answer waited %s for a timer", late)
			}
		})
	}
}

func TestQuestions(t *testing.T) {
	inBubble(t, "a rule answers at once", func(t *testing.T, srv *server) {
		srv.submit = func(q *question) (relay.Receipt, error) {
			q.decide(approval.Decision{Outcome: approval.Once, Rule: "docs"})
			return relay.ReceiptDecided, nil
		}
		box := startSandbox(t, srv.config())
		for range 2 { // an id is free again once it is answered
			box.ask("1", "example.org")
			box.expectResult("1", `{"approved":true,"scope":"once","by":"rule:docs"}`)
		}
	})
	inBubble(t, "ids come back exactly, in any order", func(t *testing.T, srv *server) {
		ids := []string{`1`, `"1"`, `1.50`, `-1e3`, `12345678901234567890123`, `"9f2c…<&>"`, `"\u0041\/"`, `""`}
		box := startSandbox(t, srv.config())
		for i, id := range ids {
			box.ask(id, fmt.Sprintf("h%d.example.org", i))
		}
		for i := len(ids) - 1; i >= 0; i-- {
			srv.about(t, fmt.Sprintf("h%d.example.org", i)).decide(approval.Decision{Outcome: approval.Once})
			box.expectResult(ids[i], approvedOnce)
		}
	})
	inBubble(t, "an open id cannot be used twice", func(t *testing.T, srv *server) {
		box := startSandbox(t, srv.config())
		box.ask("1", "a.example.org")
		box.ask("1", "b.example.org")
		box.expectRefusal("same id", 0)
	})
	inBubble(t, "a flood is refused", func(t *testing.T, srv *server) {
		box := startSandbox(t, srv.config())
		for i := range 1025 {
			box.ask(strconv.Itoa(i), "example.org")
		}
		box.expectRefusal("too many questions", 0)
	})
}

func TestEndOfRun(t *testing.T) {
	for name, end := range map[string]func(*sandbox){
		"end of input": func(s *sandbox) { s.stdin.Close() },
		"signal":       func(s *sandbox) { s.terminate() },
	} {
		inBubble(t, name, func(t *testing.T, srv *server) {
			ending, other := startSandbox(t, srv.config()), startSandbox(t, srv.config())
			ending.ask("1", "a.example.org")
			other.ask("1", "b.example.org")
			synctest.Wait()

			end(ending)
			ending.expectRefusal("the run ended", 0)
			if err := <-ending.exited; err != nil {
				t.Error(err)
			}
			if state := srv.about(t, "a.example.org").status.State; state != approval.Withdrawn {
				t.Errorf("the question is %q, want it withdrawn", state)
			}
			srv.about(t, "b.example.org").decide(approval.Decision{Outcome: approval.Once})
			other.expectResult("1", approvedOnce)
		})
		inBubble(t, name+" with stdout unread", func(t *testing.T, srv *server) {
			box := startSandbox(t, srv.config())
			box.ask("1", "example.org")
			asked := srv.about(t, "example.org")
			end(box)
			if err := <-box.exited; err != nil || asked.status.State != approval.Withdrawn {
				t.Errorf("exit %v, question %q; want a clean exit and a withdrawal", err, asked.status.State)
			}
		})
	}
}

func TestRestarts(t *testing.T) {
	inBubble(t, "a waiting question rides out two in a row", func(t *testing.T, srv *server) {
		box := startSandbox(t, srv.config())
		box.ask("1", "example.org")
		for range 2 {
			time.Sleep(5 * time.Second)
			srv.stop()
			time.Sleep(30 * time.Second)
			srv.start()
		}
		srv.about(t, "example.org").decide(approval.Decision{Outcome: approval.Once})
		box.expectResult("1", approvedOnce)
	})
	for _, status := range []int{404, 408, 429, 500, 502, 503, 504, 521} {
		inBubble(t, fmt.Sprint("and one during which a proxy answers ", status), func(t *testing.T, srv *server) {
			box := startSandbox(t, srv.config())
			box.ask("1", "example.org")
			synctest.Wait()
			srv.stop()
			srv.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
			time.Sleep(30 * time.Second)
			srv.start()
			srv.about(t, "example.org").decide(approval.Decision{Outcome: approval.Once})
			box.expectResult("1", approvedOnce)
		})
	}
	inBubble(t, "but not a longer outage", func(t *testing.T, srv *server) {
		box := startSandbox(t, srv.config())
		box.ask("1", "example.org")
		synctest.Wait()
		srv.stop()
		box.expectRefusal("connection refused", 33*time.Second)
	})
	inBubble(t, "nor a lost database", func(t *testing.T, srv *server) {
		box := startSandbox(t, srv.config())
		box.ask("1", "example.org")
		synctest.Wait()
		srv.stop()
		synctest.Wait()
		srv.serve(newServer().handler)
		box.expectRefusal("no longer knows", time.Second)
	})
	inBubble(t, "a new question rides out a short one", func(t *testing.T, srv *server) {
		srv.stop()
		box := startSandbox(t, srv.config())
		box.ask("1", "example.org")
		time.Sleep(3 * time.Second)
		srv.start()
		time.Sleep(time.Second)
		srv.about(t, "example.org").decide(approval.Decision{Outcome: approval.Once})
		box.expectResult("1", approvedOnce)
	})
}

func TestFailsClosed(t *testing.T) {
	type setup func(*server, *plugin.Config)
	answering := func(status int, body string) setup {
		return func(s *server, _ *plugin.Config) {
			s.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
			}))
		}
	}
	failing := func(err error) setup {
		return func(s *server, _ *plugin.Config) {
			s.submit = func(*question) (relay.Receipt, error) { return "", err }
		}
	}
	at := func(url string) setup { return func(_ *server, c *plugin.Config) { c.RelayURL = url } }
	with := func(secret string) setup { return func(_ *server, c *plugin.Config) { c.Secret = secret } }
	hang := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	for _, tc := range []struct {
		cause string
		setup setup
	}{
		{"connection refused", func(s *server, _ *plugin.Config) { s.stop() }},
		{"no answer in time", func(s *server, _ *plugin.Config) { s.serve(hang) }},
		{"no card can be posted", failing(relay.ErrRefused)},
		{"too many requests are open", failing(relay.ErrFull)},
		{"cannot record", failing(relay.ErrUnavailable)},
		{"unreadable", answering(200, "<html>Sign in</html>")},
		{"unreadable", answering(200, `{}`)},
		{"unreadable", answering(200, `{"answer":{"approved":"true","scope":"once"}}`)},
		{"unreadable", answering(200, `{"answer":{"approved":true,"scope":"always","by":"x"}}`)},
		{"unreadable", answering(200, `{"waiting":true,"answer":`+approvedOnce+`}`)},
		{"answered 500", answering(500, `{"answer":`+approvedOnce+`}`)},
		{"answered 502", answering(502, "")},
		{"check RELAY_URL", answering(404, "")},
		{"rejected the secret", with(secret + "x")},
		{"RELAY_WARDCELL_SECRET is not set", with("")},
		{"under 16 characters", with("short")},
		{"line break", with(secret + "\n" + secret)},
		{"RELAY_URL is not set", at("")},
		{"not an address", at("relay.example.com")},
		{"must be https", at("http://relay.example.com")},
		{"must be https", at("http://localhost.example.com")},
		{"no user name", at("https://me:" + secret + "@relay.example.com")},
	} {
		inBubble(t, tc.cause, func(t *testing.T, srv *server) {
			cfg := srv.config()
			tc.setup(srv, &cfg)
			box := startSandbox(t, cfg)
			box.send(`{"jsonrpc":"2.0","id":0,"method":"wardcell.init"}`)
			box.expectResult("0", `{"features":["approvals.network"]}`)
			box.ask("1", "example.org")
			box.expectRefusal(tc.cause, 5*time.Second)
		})
	}
}

func TestAMissingHandshakeIsLoggedOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		handshake       bool
		runs            time.Duration
		during, overall int
	}{
		"it comes":           {true, time.Minute, 0, 0},
		"it never comes":     {false, time.Minute, 1, 1},
		"the run ends first": {false, time.Second, 0, 1},
	} {
		inBubble(t, name, func(t *testing.T, relay *server) {
			s := startSandbox(t, relay.config())
			if tc.handshake {
				s.send(`{"jsonrpc":"2.0","id":1,"method":"wardcell.init"}`)
				s.expectResult("1", `{"features":["approvals.network"]}`)
			}
			time.Sleep(tc.runs)
			during := strings.Count(s.log.String(), "no handshake")
			s.stdin.Close()
			if err := <-s.exited; err != nil {
				t.Fatal(err)
			}
			if overall := strings.Count(s.log.String(), "no handshake"); during != tc.during || overall != tc.overall {
				t.Errorf("%d warnings during the run and %d in all, want %d and %d", during, overall, tc.during, tc.overall)
			}
		})
	}
}
