package faults_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
	"gaterelay/internal/wardcell"
	"gaterelay/relay"
)

var probe = []approval.Finding{{RuleID: "probe", Action: "escalate"}}

// escalate starts a story. For Gate it returns when the webhook is delivered or has failed.
func (w *world) escalate(p plan) *story {
	s := &story{plan: p}
	w.note(func() {
		s.Name = fmt.Sprintf("e%06d", len(w.stories))
		w.stories[s.Name] = s
	})
	switch p.Source {
	case approval.SourceWardcell:
		w.sandbox.ask(s)
		return s
	case approval.SourceAsk:
		w.askAtDoor(s)
		return s
	case approval.SourceGate:
	}

	raised, payload, err := w.gates[p.HMAC].Raise(w.t.Context(), gatesim.Ticket{
		Tool: s.Name, Agent: p.label(), Run: "run", Preview: "SELECT 1" + strings.Repeat(" ", p.Padding),
		Findings: probe,
	})
	var answer struct{ Status relay.Receipt }
	if err == nil && json.Unmarshal([]byte(raised.WebhookBody), &answer) != nil {
		w.t.Errorf("%s: unreadable receipt %q", s.Name, raised.WebhookBody)
	}
	w.note(func() {
		s.GateID, s.Delivery, s.Receipt = raised.ID, raised.Delivery, answer.Status
		w.secrets = append(w.secrets, payload.Token)
	})
	if p.Fate == answeredAtGate && w.sleep(p.Thinking) {
		form := ballotForm(payload.DecisionURL, payload.Token, approval.Approve)
		form.Header.Set(gatesim.DefaultSecretHeader, gateSecret)
		w.gates[p.HMAC].ServeHTTP(httptest.NewRecorder(), form)
	}
	return s
}

// traffic raises an escalation every so often, until it is stopped. Like real agents it
// waits while inFlight of them are unanswered, so a slow machine gets less to do.
func (w *world) traffic(spacing time.Duration, inFlight int, next func(i int) plan) (stop func()) {
	var raising sync.WaitGroup
	done, places := make(chan struct{}), make(chan struct{}, inFlight)
	raising.Go(func() {
		for i := 0; ; i++ {
			places <- struct{}{}
			select {
			case <-done:
				return
			case <-time.After(spacing):
			}
			p := next(i)
			raising.Go(func() {
				defer func() { <-places }()
				if s := w.escalate(p); p.polls() {
					await.Poll(func() (told bool) {
						w.note(func() { told = s.Receipt != "" || len(s.Answers) > 0 })
						return told
					})
				}
			})
		}
	})
	stop = sync.OnceFunc(func() { close(done); raising.Wait() })
	w.t.Cleanup(stop)
	return stop
}

func (w *world) startGate(hmac bool, lifetime time.Duration) (url string) {
	var sim *gatesim.Gate
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { w.serveGate(sim, out, r) }))
	url = "http://" + server.Listener.Addr().String()
	sim = must(gatesim.New(gatesim.Config{
		WebhookURL: w.balancer.url + "/gate", PublicURL: url, Secret: gateSecret, HMAC: hmac, RequireInboundSecret: true,
		TokenLifetime: lifetime, ApprovalTimeout: lifetime, MaxPending: 1 << 20,
	}))
	w.gates[hmac] = sim
	server.Start()
	w.t.Cleanup(server.Close)
	return url
}

// serveGate notes every decision that the relay sends, and misbehaves as the chat fakes do.
func (w *world) serveGate(sim *gatesim.Gate, out http.ResponseWriter, r *http.Request) {
	var (
		fault  chatfake.Fault
		answer = httptest.NewRecorder()
	)
	body := peek(r)
	// One lock around the decision keeps the calls in the order in which Gate saw them.
	w.note(func() {
		if w.gateFault != nil {
			fault = w.gateFault()
		}
		if answer.Code = fault.Status; fault.Status == 0 && !fault.Hang {
			sim.ServeHTTP(answer, r)
		}
		if id := path.Base(r.URL.Path); r.Method == http.MethodPost {
			w.atGate[id] = append(w.atGate[id], call{
				decision: decision{r.Header.Get(gate.DecidedByHeader), approval.Outcome(body.Get("outcome"))},
				Status:   answer.Code, Caller: r.Header.Get("Authorization"),
			})
		}
	})
	if fault.Hang {
		<-r.Context().Done()
	}
	if fault.Hang || fault.LoseResponse {
		panic(http.ErrAbortHandler)
	}
	out.WriteHeader(answer.Code)
}

// sandbox plays wardcell to the built plugin.
type sandbox struct {
	*rig.Process
	mu    sync.Mutex
	stdin *json.Encoder
}

type rpcLine struct {
	Version string                `json:"jsonrpc"`
	ID      string                `json:"id,omitempty"`
	Method  string                `json:"method,omitempty"`
	Params  *wardcell.Destination `json:"params,omitempty"`
	Result  *wardcell.Answer      `json:"result,omitempty"`
}

func (w *world) startSandbox(version rig.Binaries, name string) *sandbox {
	cmd := rig.Command(version.Plugin, rig.Env{
		"RELAY_URL": w.balancer.url, "RELAY_WARDCELL_SECRET": wardcellSecret, "RELAY_SANDBOX_NAME": name,
	})
	stdin, stdout := must(cmd.StdinPipe()), json.NewDecoder(must(cmd.StdoutPipe()))
	box := &sandbox{Process: must(rig.Start(cmd)), stdin: json.NewEncoder(stdin)}
	w.t.Cleanup(box.Kill)
	w.actors.Go(func() {
		for {
			var line rpcLine
			if stdout.Decode(&line) != nil {
				return
			}
			w.note(func() {
				if s := w.stories[line.ID]; s != nil && line.Result != nil {
					s.Answers = append(s.Answers, *line.Result)
				} else if c := w.seriesCalls[line.ID]; c != nil && line.Result != nil {
					c.answered(*line.Result)
				}
			})
		}
	})
	box.send(rpcLine{ID: "init", Method: wardcell.MethodInit})
	return box
}

func (b *sandbox) send(line rpcLine) {
	b.mu.Lock()
	defer b.mu.Unlock()
	line.Version = "2.0"
	_ = b.stdin.Encode(line) // a dead plugin shows as missing answers
}

func (b *sandbox) ask(s *story) {
	to := wardcell.Destination{
		Host: s.Name + ".example.com", Port: 443, Protocol: wardcell.ProtocolHTTP, Method: http.MethodGet, Path: "/", Zone: s.label(),
	}
	if s.Fate != allowedByRule { // no rule approves masked text
		to.Path += leakedToken
	}
	b.send(rpcLine{ID: s.Name, Method: wardcell.MethodNetwork, Params: &to})
}

func (w *world) noteWaiting(host string) {
	w.note(func() {
		if s := w.stories[namePattern.FindString(host)]; s != nil {
			s.Receipt = relay.ReceiptQueued
		}
	})
}

func (p plan) label() string { return string(p.Fate) + "-" + cmp.Or(p.Channel, "both") }
