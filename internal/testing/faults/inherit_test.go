//go:build unix

package faults_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"
	"gaterelay/internal/wardcell"
)

// inheritFrom has a released relay store one of everything, kills it, and checks that the
// present relay carries on with each. Outcomes and fields are spelled as on the wire.
func (w *world) inheritFrom(released rig.Binaries) {
	old := w.serveWith(released)
	var checks []func()
	for _, leave := range []func() (check func()){w.leaveWebhooks, w.leaveAVote, w.leaveGateAnswers, w.leaveSandboxAnswers, w.leaveMaskedText} {
		checks = append(checks, leave())
	}
	old.Kill()
	written := w.auditLog(released)

	w.serve()
	read := w.auditLog(binaries)
	if diff := cmp.Diff(written, read[:min(len(written), len(read))]); diff != "" {
		w.t.Errorf("the audit log (-as the release printed it +now):\n%s", diff)
	}
	for _, check := range checks {
		check()
	}
}

// auditLog leaves out each event's state, which is its request's at the time of reading.
func (w *world) auditLog(version rig.Binaries) (events []loggedEvent) {
	for line := range strings.Lines(w.commandWith(version, "log", "--format", "jsonl")) {
		var e loggedEvent
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			w.t.Fatalf("relay log printed %q: %v", line, err)
		}
		events = append(events, e)
	}
	return events
}

type loggedEvent struct {
	EventID                                                           json.Number `json:"event_id"`
	Time, ID, Source, Agent, Run, Tool, Event, Actor, Outcome, Detail string
}

// leaveWebhooks leaves a request open and another closed. Their fingerprints must still
// tell a repeat from a changed call, and the open one's sealed token must still work at Gate.
func (w *world) leaveWebhooks() (check func()) {
	open, closed := w.call("plain-slack", "run-1", "DELETE FROM façade -- "+leakedToken), w.call("barred-slack", "run-1", "DROP TABLE users")
	closed.hears("deny", "rule:barred-gate")
	w.await("the card has a link", func() bool { return w.links[open.ApprovalID] != "" })
	return func() {
		for _, c := range []gateCall{open, closed} {
			changed := c.Payload
			changed.Preview += ";"
			if same, other := w.resend(c.Payload), w.resend(changed); same != http.StatusOK || other != http.StatusConflict {
				w.t.Errorf("%s: a repeat got %d, and a changed call with its id %d", c.AgentID, same, other)
			}
		}
		var link string
		w.note(func() { link = w.links[open.ApprovalID] })
		contains(w.t, "the page behind the old card's link", w.page(link), "DELETE FROM façade", "probe")
		contains(w.t, "relay show", w.command("show", closed.ApprovalID), "DROP TABLE users", "probe", "rule:barred-gate")
		w.choose(ana, open.ApprovalID, url.Values{"outcome": {"approve"}}, http.StatusOK)
		open.hears("approve", ana)
		await.Until(w.t, "the old card is edited", func() bool { return !w.chatLinksTo(link) })
	}
}

// leaveAVote leaves a request with the first of two approvals.
func (w *world) leaveAVote() (check func()) {
	c, approve := w.call("pair", "run-1", "refund 900 EUR"), url.Values{"outcome": {"approve"}}
	w.choose(ana, c.ApprovalID, approve, http.StatusAccepted)
	return func() {
		w.choose(ana, c.ApprovalID, approve, http.StatusConflict)
		w.choose(ben, c.ApprovalID, approve, http.StatusOK)
		c.hears("approve", ana+", "+ben)
	}
}

// leaveGateAnswers leaves a grant for a time, one for a run, and a block.
func (w *world) leaveGateAnswers() (check func()) {
	const usual = "make release-é"
	for _, made := range []struct{ agent, outcome, kind, span string }{
		{"for-a-time", "approve", "grant", "15m"}, {"for-a-run", "approve", "grant", "run"}, {"unwanted", "deny", "block", "1h"},
	} {
		c := w.call(made.agent, "run-1", usual)
		w.choose(ana, c.ApprovalID, url.Values{"outcome": {made.outcome}, made.kind: {made.span}}, http.StatusOK)
		c.hears(made.outcome, ana)
	}
	w.call("for-a-time", "run-1", usual).hears("approve", "grant:"+ana)
	return func() {
		w.call("for-a-time", "run-2", usual).hears("approve", "grant:"+ana)
		w.call("for-a-run", "run-1", usual).hears("approve", "grant:"+ana)
		w.call("unwanted", "run-2", "ls").hears("deny", "block:"+ana)
		for _, uncovered := range []gateCall{w.call("for-a-time", "run-1", "make clean"), w.call("for-a-run", "run-2", usual)} {
			w.choose(ben, uncovered.ApprovalID, url.Values{"outcome": {"deny"}}, http.StatusOK)
			uncovered.hears("deny", ben)
		}
		contains(w.t, "the audit log", w.command("log", "--event", "grant_used", "--format", "jsonl"), "use 2 of the grant")
	}
}

// leaveSandboxAnswers leaves a grant and a block for two sandboxes, and a question that a third waits on.
func (w *world) leaveSandboxAnswers() (check func()) {
	granted, blocked, waiting := w.startSandbox(binaries, "granted"), w.startSandbox(binaries, "blocked"), w.startSandbox(binaries, "waiting")
	heard := w.question(granted, "/usual")
	w.choose(ana, w.awaitRow("granted"), url.Values{"outcome": {"once"}, "grant": {"15m"}}, http.StatusOK)
	heard("once", ana)
	heard = w.question(blocked, "/usual")
	w.choose(ana, w.awaitRow("blocked"), url.Values{"outcome": {"deny"}, "block": {"15m"}}, http.StatusOK)
	heard("deny", ana)
	heard = w.question(waiting, "/usual")
	id := w.awaitRow("waiting")
	return func() {
		w.question(granted, "/usual")("once", "grant:"+ana)
		w.question(blocked, "/other")("deny", "block:"+ana)
		w.choose(ben, id, url.Values{"outcome": {"once"}}, http.StatusOK)
		heard("once", ben)
	}
}

// leaveMaskedText leaves a request whose text, as Gate sent it, is only in its sealed secrets.
func (w *world) leaveMaskedText() (check func()) {
	c := w.call("leaky", "run-1", "git push "+leakedToken)
	return func() {
		rule := "  - {name: that-token, match: {preview: 'git push " + leakedToken + "'}, decide: deny}\n"
		if err := os.WriteFile(w.env["RELAY_POLICY"], []byte(policy+rule), 0o600); err != nil {
			w.t.Fatal(err)
		}
		w.balancer.running()[0].Signal(syscall.SIGHUP)
		c.hears("deny", "rule:that-token")
	}
}

// gateCall is an escalation that is no story's, so nobody answers it unless the test does.
type gateCall struct {
	gatesim.Payload
	w        *world
	approval *gatesim.Approval
}

func (w *world) call(agent, run, preview string) gateCall {
	w.t.Helper()
	raised, payload, err := w.gates[false].Raise(w.t.Context(), gatesim.Ticket{Tool: "run_shell", Agent: agent, Run: run, Preview: preview, Findings: probe})
	if err != nil {
		w.t.Fatalf("%s: %v: %+v", agent, err, raised.Delivery)
	}
	return gateCall{payload, w, raised}
}

func (c gateCall) hears(outcome, by string) {
	c.w.t.Helper()
	ctx, cancel := context.WithTimeout(c.w.t.Context(), await.Limit)
	defer cancel()
	if verdict, err := c.approval.Wait(ctx); err != nil || string(verdict.Outcome) != outcome || verdict.DecidedBy != by {
		c.w.t.Fatalf("%s heard %+v, %v; want %s by %s", c.AgentID, verdict, err, outcome, by)
	}
}

func (w *world) resend(p gatesim.Payload) (status int) {
	request := must(http.NewRequest(http.MethodPost, w.balancer.url+"/gate", bytes.NewReader(p.JSON())))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(gatesim.DefaultSecretHeader, gateSecret)
	status, _ = fetch(client, request)
	return status
}

// question has a sandbox ask for a path, and returns a function that awaits its answer.
func (w *world) question(box *sandbox, path string) (hears func(outcome, by string)) {
	c := &seriesCall{}
	w.note(func() {
		c.Name = fmt.Sprint("question-", len(w.seriesCalls))
		w.seriesCalls[c.Name] = c
	})
	box.send(rpcLine{ID: c.Name, Method: wardcell.MethodNetwork, Params: &wardcell.Destination{
		Host: "Bücher.example.com", Port: 443, Protocol: wardcell.ProtocolHTTP, Method: http.MethodGet, Path: path, Zone: "work",
	}})
	return func(outcome, by string) {
		w.t.Helper()
		w.await("the sandbox hears "+outcome+" by "+by, func() bool { return c.Taken })
		if len(c.Heard) != 1 || string(c.Heard[0].Outcome) != outcome || c.Heard[0].By != by {
			w.t.Fatalf("the sandbox heard %+v, want %s by %s", c.Heard, outcome, by)
		}
	}
}

// awaitRow returns the id of an agent's one open request.
func (w *world) awaitRow(agent string) string {
	w.t.Helper()
	var row []string
	await.Until(w.t, agent+" is in the inbox", func() bool {
		row = inboxRow.FindStringSubmatch(w.page(w.balancer.url + "/review/?agent=" + agent))
		return row != nil
	})
	return row[1]
}

func (w *world) page(link string) string {
	_, page := open(client, link, ana)
	return page
}

// choose posts a request's form once, as a named approver.
func (w *world) choose(person, id string, form url.Values, want int) {
	w.t.Helper()
	if status, page := post(w.balancer.url+"/review/"+id, person, form); status != want {
		w.t.Fatalf("%s chose %v and got status %d, want %d:\n%s", person, form, status, want, page)
	}
}

func (w *world) chatLinksTo(link string) bool {
	for _, chat := range w.chats {
		for _, m := range chat.Messages() {
			if slices.Contains(m.Links, link) {
				return true
			}
		}
	}
	return false
}
