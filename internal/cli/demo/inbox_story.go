package demo

import (
	"encoding/json"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/wardcell"
)

// The approvers of the inbox demo. Each has an address of their own on this machine.
const (
	you       = "you@example.com"
	colleague = "colleague@example.com"
)

const inboxPolicy = `
routes:
  - name: payments
    match: {tool: issue_refund}
    to: [default]
    approvers: [` + you + `, ` + colleague + `]
    quorum: 2
`

// scene is one call, which an agent makes once or several times over.
type scene struct {
	about       string
	times       int
	call        gatesim.Ticket
	destination *wardcell.Destination // for wardcell, in place of all of call but its Agent
}

// ticket spells a preview that is JSON as Gate might.
func ticket(agent, run, tool, preview, rule, detail string) gatesim.Ticket {
	if json.Valid([]byte(preview)) {
		preview = gatesim.Respell(preview)
	}
	return gatesim.Ticket{
		Agent: agent, Run: run, Tool: tool, Preview: preview,
		Findings: []approval.Finding{{RuleID: rule, Action: "Escalate", Detail: detail}},
	}
}

func closeTicket(where string) gatesim.Ticket {
	return ticket("support-agent", "run-8812", "run_sql", `{"sql":"UPDATE tickets SET status = 'closed'\nWHERE `+where+`"}`, "sql-write", "The statement changes data")
}

// The colleague has answered these before the reader comes.
var (
	grantedScene = scene{times: 4,
		call: ticket("deploy-agent", "run-301", "run_shell", `{"command":"kubectl rollout status deploy/web"}`, "shell", "The agent runs a command")}
	blockedScene = scene{times: 3,
		call: ticket("outreach-agent", "run-77", "send_email", `{"to":"all-customers@example.com","subject":"Last chance!!"}`, "bulk-mail", "48,210 recipients")}
)

// waitingScenes are what the reader finds in the inbox.
var waitingScenes = []scene{
	{about: "closing ticket 4411", times: 20, call: closeTicket("id = 4411")},
	{about: "closing every ticket", times: 1, call: closeTicket("id = 4411 OR 1 = 1")},
	{about: "the edit", times: 1, call: riskyCall},
	{about: "the refund", times: 1,
		call: ticket("billing-agent", "run-5120", "issue_refund", `{"order":88213,"reason":"The parcel didn't arrive","amount":4200.00,"currency":"EUR"}`, "large-refund", "Over 1,000 EUR")},
	{about: "the look-alike host", times: 1,
		call: ticket("support-agent", "run-8813", "fetch_url", "GET https://docs.ex\u0430mple.com/refunds", "unknown-host", "The host is not on the allow list")},
	{about: "the package download", times: 1, call: gatesim.Ticket{Agent: "build-sandbox"}, destination: &wardcell.Destination{
		Host: "packages.example.org", Port: 443, Protocol: wardcell.ProtocolHTTP, Method: "GET", Path: "/left-pad/-/left-pad-1.3.0.tgz", Zone: "work"}},
	{about: "the upload", times: 1, call: gatesim.Ticket{Agent: "build-sandbox"}, destination: &wardcell.Destination{
		Host: "packages.example.org.cdn-mirror.example.net", Port: 443, Protocol: wardcell.ProtocolHTTP, Method: "POST", Path: "/upload", Zone: "work"}},
}
