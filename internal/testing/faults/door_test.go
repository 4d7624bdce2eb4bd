package faults_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/longpoll"
	"gaterelay/internal/wardcell"
	"gaterelay/relay"
)

const (
	// mostSeries is how many of the series' agents have a key: enough for the long campaign.
	mostSeries = 1000
	// doorRules come first, since barred-gate would match too.
	doorRules = `rules:
  - {name: allowed-ask, match: {source: ask, agent: "allowed-*", tool: "e*", command: "make test"}, decide: approve}
  - {name: barred-ask, match: {source: ask, agent: "barred-*"}, decide: deny}
`
)

func keyOf(agent string) string {
	return fmt.Sprintf("relay_ask_%.13X", sha256.Sum256([]byte(agent)))
}

// openDoor gives each label and each series a key. It is not for a world with a released relay, which
// would refuse the policy.
func (w *world) openDoor() {
	agents := map[string]bool{}
	for _, f := range fates {
		for _, channel := range []string{"slack", "discord", ""} {
			agents[plan{Fate: f, Channel: channel}.label()] = true
		}
	}
	for n := range mostSeries {
		agents[seriesName(n)] = true
	}
	file := strings.Replace(policy, "rules:\n", doorRules, 1) + "agents:\n"
	for agent := range agents {
		file += fmt.Sprintf("  %s: {key: \"sha256:%x\"}\n", agent, sha256.Sum256([]byte(keyOf(agent))))
		w.secrets = append(w.secrets, keyOf(agent))
	}
	if err := os.WriteFile(w.env["RELAY_POLICY"], []byte(file), 0o600); err != nil {
		w.t.Fatal(err)
	}
	w.sources = append(w.sources, approval.SourceAsk)
}

// askAtDoor plays a story's agent. A hook holds a lease and polls at once. A framework has none, and
// comes back later, often after the decision.
func (w *world) askAtDoor(s *story) {
	q := ask.Question{ID: s.Name, Tool: s.Name, Arguments: []byte(`{"command": "make test"}`), Lease: 10 * time.Second}
	if s.Fate != allowedByRule { // no rule approves masked text
		q.Arguments = fmt.Appendf(nil, `{"command": "deploy %s %s"}`, leakedToken, keyOf(s.label()))
	}
	if s.Away > 0 {
		q.Lease = 0
	}
	waiting := func() {
		w.note(func() { s.Receipt = relay.ReceiptQueued })
		w.sleep(s.Away)
	}
	w.converse(s.label(), q, waiting, func(a wardcell.Answer) { s.Answers = append(s.Answers, a) })
}

// converse sees a question through, and then asks it again. It notes the answer in the form of the
// sandbox's, so that the same checks judge both, and also the repeat's if that differs.
func (w *world) converse(agent string, q ask.Question, waiting func(), note func(wardcell.Answer)) {
	door := must(ask.NewClient(ask.Config{URL: w.balancer.url, Key: keyOf(agent), HTTP: client}))
	q.Timeout = must(time.ParseDuration(w.env["RELAY_WARDCELL_TIMEOUT"]))
	insist := func() (answer ask.Answer, err error) {
		for w.t.Context().Err() == nil {
			answer, err = door.Ask(w.t.Context(), q)
			if err == nil || errors.As(err, new(*longpoll.Refusal)) { // the relay's own word, and no outage
				break
			}
		}
		return answer, err
	}
	heard := func(a ask.Answer, err error) {
		if err != nil {
			a.Reason = err.Error()
		}
		w.note(func() { note(wardcell.Answer{Approved: a.State == ask.Approved, By: a.By, Reason: a.Reason}) })
	}
	w.actors.Go(func() {
		answer, err := insist()
		if answer.State == ask.Waiting {
			waiting()
			answer, err = door.Wait(w.t.Context(), q.ID)
		}
		heard(answer, err)
		if answer.By == "" {
			return
		}
		if again, err := insist(); again != answer && w.t.Context().Err() == nil {
			heard(again, err)
		}
	})
}
