//go:build linux

package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
)

// toolCalls have two %d in the preview, and one in the detail.
var toolCalls = []struct{ tool, finding, preview, detail string }{
	{"fetch_url", "unknown-host", "GET https://docs.example.com/guides/%d/section-%d", "host is not on allow list %d"},
	{"run_sql", "destructive-sql", "DELETE FROM invoices WHERE customer_id = %d AND status <> 'paid';\nUPDATE ledger SET total = 0 WHERE batch = %d;", "DELETE in statement %d"},
	{"run_shell", "recursive-delete", `cd /srv/builds/%d && rm -rf ./cache "./release %d" 2>&1 | tee cleanup.log`, "rm -rf on %d paths"},
	{"send_email", "external-recipient", `{"to":"buyer%d@example.org","subject":"Votre facture n°%d","body":"Chère cliente, le solde dû reste impayé. Merci de le régler avant vendredi."}`, "%d recipients are outside the company"},
	{"issue_refund", "amount-over-limit", `{"order":"ord-%d","amount_cents":%d,"currency":"EUR","reason":"parcel arrived damaged"}`, "refund %d today for this customer"},
}

var teams = []string{"billing", "support", "deploy", "research", "sales"}

// payloads makes Gate's webhooks. No two are the same call, but every source makes
// the same series, times aside.
type payloads struct {
	gateURL   string
	onlyTool  string // or else a mix
	newAgents bool   // each call has an agent of its own, whose first request the relay never holds back

	made   int
	bytes  *rand.ChaCha8
	random *rand.Rand
}

func newPayloads(gateURL string) *payloads {
	seeded := rand.NewChaCha8([32]byte{})
	return &payloads{gateURL: gateURL, bytes: seeded, random: rand.New(seeded)}
}

func (s *payloads) next() gatesim.Payload {
	call := toolCalls[s.random.IntN(len(toolCalls))]
	for s.onlyTool != "" && call.tool != s.onlyTool {
		call = toolCalls[s.random.IntN(len(toolCalls))]
	}
	preview := fmt.Sprintf(call.preview, s.made, s.random.IntN(100_000))

	var secret [32]byte
	_, _ = s.bytes.Read(secret[:]) // documented never to fail
	token := base64.RawURLEncoding.EncodeToString(secret[:])
	id := fmt.Sprintf("%s%0*d%016x", idMark, idDigits, s.made, s.random.Uint64())
	s.made++
	link := s.gateURL + gatesim.Path + id
	p := gatesim.Payload{
		ApprovalID: id, ToolName: call.tool, Preview: preview,
		AgentID:   fmt.Sprintf("%s-agent-%d", teams[s.random.IntN(len(teams))], s.random.IntN(20)),
		RunID:     fmt.Sprintf("run-%d", s.random.IntN(100_000)),
		ExpiresAt: time.Now().Add(30 * time.Minute).UTC().Format(time.RFC3339Nano),
		ReviewURL: link + "?t=" + token, DecisionURL: link, DecisionMethod: http.MethodPost, Token: token,
		Outcomes: []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
	}
	if s.newAgents {
		p.AgentID += fmt.Sprint("-", s.made)
	}
	for range 1 + s.random.IntN(3) {
		p.Findings = append(p.Findings, gatesim.Finding{RuleID: call.finding, Action: "Escalate", Detail: fmt.Sprintf(call.detail, 2+s.random.IntN(8))})
	}
	return p
}

// policyOf returns a policy in which only the last rule fires: it approves fetch_url.
// The others name the tools in use, so their patterns have to be tried.
func policyOf(rules int) string {
	var file strings.Builder
	file.WriteString("rules:\n")
	for i := 1; i < rules; i++ {
		call := toolCalls[i/3%len(toolCalls)]
		fmt.Fprintf(&file, [...]string{
			`  - {name: r%[1]d, decide: deny, match: {tool: %[2]s, findings: %[3]s, preview: '(?i).*\btenant_%[1]d\b.*'}}`,
			`  - {name: r%[1]d, decide: approve, match: {tool: %[2]s, findings: %[3]s, preview: 'GET https://api%[1]d\.example\.com/[\w/-]*'}}`,
			`  - {name: r%[1]d, decide: ask, match: {tool: %[2]s, findings: %[3]s, agent: "team%[1]d-*"}}`,
		}[i%3]+"\n", i, call.tool, call.finding)
	}
	file.WriteString(`  - {name: read-docs, decide: approve, match: {tool: fetch_url, findings: unknown-host, preview: 'GET https://docs\.example\.com/[\w/-]*'}}` + "\n")
	return file.String()
}
