package gatesim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf16"

	"gaterelay/internal/approval"
	"gaterelay/internal/respell"
)

// roundTrip is .NET's "O" format for a DateTimeOffset.
const roundTrip = "2006-01-02T15:04:05.0000000-07:00"

var outcomes = []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun}

// Payload is the body of a webhook.
type Payload struct {
	ApprovalID     string             `json:"approvalId"`
	ToolName       string             `json:"toolName"`
	AgentID        string             `json:"agentId"`
	RunID          string             `json:"runId"`
	ExpiresAt      string             `json:"expiresAt"`
	Findings       []Finding          `json:"findings"`
	Preview        string             `json:"redactedPreview"`
	ReviewURL      string             `json:"reviewUrl"`
	DecisionURL    string             `json:"decisionUrl"`
	DecisionMethod string             `json:"decisionMethod"`
	Token          string             `json:"token"`
	Outcomes       []approval.Outcome `json:"outcomes"`
}

// Finding is a approval.Finding as the payload spells it.
type Finding struct {
	RuleID string `json:"ruleId"`
	Action string `json:"action"`
	Detail string `json:"detail"`
}

// payload leaves the agent's text as it is, credentials and hidden characters included. Gate
// does not document what it masks, so the stand-in assumes the worst.
func (g *Gate) payload(id, token string, t Ticket, expires time.Time) Payload {
	decisionURL := g.cfg.PublicURL + Path + id
	p := Payload{
		ApprovalID: id, ToolName: t.Tool, AgentID: t.Agent, RunID: t.Run,
		ExpiresAt: expires.UTC().Format(roundTrip), Findings: []Finding{}, Preview: t.Preview,
		ReviewURL: decisionURL + "?t=" + token, DecisionURL: decisionURL, DecisionMethod: http.MethodPost,
		Token: token, Outcomes: outcomes,
	}
	for _, f := range t.Findings {
		p.Findings = append(p.Findings, Finding(f))
	}
	return p
}

// JSON encodes the payload as Gate would.
func (p Payload) JSON() []byte {
	plain, _ := json.Marshal(p) // strings always encode
	return []byte(Respell(string(plain)))
}

// Respell writes JSON as System.Text.Json does, whose default encoder escapes "+", the
// characters special to HTML, and all but ASCII. It suits a preview too.
func Respell(plain string) string {
	var out strings.Builder
	escaped := false // the last character opened an escape
	for _, r := range respell.Plainest(plain).String() {
		switch {
		case escaped && r == '"':
			out.WriteString("u0022")
		case r > '~' || strings.ContainsRune("+<>&'`", r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04X`, unit)
			}
		default:
			out.WriteRune(r)
		}
		escaped = r == '\\' && !escaped
	}
	return out.String()
}
