package e2e_test

import (
	"net/url"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
)

func TestACardShowsTheCallAsItsToolWillGetIt(t *testing.T) {
	t.Parallel()
	const secret = "Zq3xV8mK2pL7wR4tY9bN6cD1fG5hJ0sA"
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.serve()
	ticket := callOf("run_shell")
	ticket.Preview = gatesim.Respell(`{"command":"./deploy.sh IQoJb3JpZ2lu` + secret + "+" + secret + ` && echo 'færdig'"}`)
	gate.raise(ticket)
	contains(t, s.slack.await("run_shell").Text, "./deploy.sh [masked 77 chars] && echo 'færdig'")
	lacks(t, s.slack.text()+s.run(0, "log", "--format", "jsonl"), secret[:8])
}

func TestCallsThatGateCutEachTakeTheirOwnApproval(t *testing.T) {
	t.Parallel()
	s, gate := newOwnPageSite(t)
	s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = identityHeader, "127.0.0.1"
	s.setPolicy("rules: []")
	s.serve()
	cut := callOf("run_sql")
	cut.Preview = `{"sql":"DELETE FROM invoices WHERE…","database":"main"}`
	calls := []call{gate.raise(cut), gate.raise(cut), gate.raise(cut)}
	s.slack.await("The preview looks cut off.")

	approver, inbox := anyone(t).with(identityHeader, lead), s.url+"/review/"
	equal(t, "rows in the inbox", len(approver.open(inbox).values("id")), 3)
	lacks(t, approver.open(inbox+calls[0].ApprovalID).body, "that are the same", "grant=")
	approver.post(inbox+calls[0].ApprovalID, url.Values{"outcome": {"approve"}})
	calls[0].heard(approval.Approve, lead)
	equal(t, "runs waiting", gate.Pending(), 2)
}
