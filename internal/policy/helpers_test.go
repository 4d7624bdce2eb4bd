package policy_test

import (
	"encoding/json"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/testing/policytest"
)

var (
	ask         = policytest.Ask
	target      = policytest.Target
	environment = policytest.Environment
	mustParse   = policytest.MustParse
	gate        = policytest.Gate
	wardcell    = policytest.Wardcell
	by          = policytest.By
)

// monday is 10:30 in Copenhagen, in summer.
var monday = time.Date(2030, 7, 1, 8, 30, 0, 0, time.UTC)

func verdict(p *policy.Policy, q *approval.Question) string { return p.Explain(q, monday).Verdict }

// shellCall is the JSON of a call that has only a command.
func shellCall(script string) string {
	text, _ := json.Marshal(map[string]string{"command": script})
	return string(text)
}
