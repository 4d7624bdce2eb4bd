package webhookin_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/relay"
	"gaterelay/webhookin"
)

const (
	token       = "the-single-use-token"
	decisionURL = "https://agents.example.internal/invarix-gate/approvals/5b2f"
	findings    = `[{"ruleId": "destructive-sql", "action": "Escalate", "detail": "1 + 1 statements"}]`
	clean       = `{
  "approvalId": "5b2f", "toolName": "run_sql", "agentId": "søren", "runId": "run-8812",
  "expiresAt": "2030-08-01T14:22:31.1234567+00:00",
  "findings": ` + findings + `,
  "redactedPreview": "DELETE FROM invoices",
  "reviewUrl": "` + decisionURL + `?t=` + token + `",
  "decisionUrl": "` + decisionURL + `",
  "decisionMethod": "POST", "token": "` + token + `",
  "outcomes": ["approve", "deny", "stop_run"]
}`
)

func changed(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }

func cleanSubmission() relay.Submission {
	return relay.Submission{
		Question: approval.Question{
			ID: "5b2f", Source: approval.SourceGate, Tool: "run_sql", Agent: "søren", Run: "run-8812", Preview: "DELETE FROM invoices",
			Findings:  []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "1 + 1 statements"}},
			Outcomes:  []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
			ExpiresAt: time.Date(2030, 8, 1, 14, 22, 31, 123456700, time.UTC),
		},
		Secrets: approval.Secrets{ReviewURL: decisionURL + "?t=" + token, DecisionURL: decisionURL, Token: token},
	}
}

func TestPayloadsAsDotNetAndPeopleWriteThem(t *testing.T) {
	same := func(*relay.Submission) {}
	pascalCase := regexp.MustCompile(`"\w+":`).ReplaceAllStringFunc(clean, func(key string) string { return strings.ToUpper(key[:2]) + key[2:] })
	for name, test := range map[string]struct {
		body string
		want func(*relay.Submission)
	}{
		"clean":             {clean, same},
		"PascalCase":        {pascalCase, same},
		"escapes":           {strings.NewReplacer("+", `\u002B`, "ø", `\u00F8`).Replace(clean), same},
		"another offset":    {changed("14:22:31.1234567+00:00", "08:52:31.1234567-05:30"), same},
		"Z":                 {changed("+00:00", "Z"), same},
		"BOM and CRLF":      {"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), same},
		"unknown fields":    {changed("{", `{"$type": "x", "extra": {"token": [1, null]},`), same},
		"outcomes reworded": {changed(`"approve", "deny"`, `"Deny", "defer", "Approve", "deny"`), same},
		"a numeric action":  {changed(`"Escalate"`, "2"), func(s *relay.Submission) { s.Findings[0].Action = "2" }},
		"a null action":     {changed(`"Escalate"`, "null"), func(s *relay.Submission) { s.Findings[0].Action = "" }},
		"a null run":        {changed(`"run-8812"`, "null"), func(s *relay.Submission) { s.Run = "" }},
		"null findings":     {changed(findings, "null"), func(s *relay.Submission) { s.Findings = nil }},
		"no findings":       {changed(findings, "[]"), func(s *relay.Submission) { s.Findings = nil }},
		"a null finding":    {changed(findings, "[null]"), func(s *relay.Submission) { s.Findings[0] = approval.Finding{} }},
		"half a surrogate":  {changed("invoices", `\uD83D`), func(s *relay.Submission) { s.Preview = "DELETE FROM \ufffd" }},
		"only deny":         {changed(`"approve", "deny", "stop_run"`, `"deny"`), func(s *relay.Submission) { s.Outcomes = s.Outcomes[1:2] }},
		"hundreds of findings": {
			changed(findings, "["+strings.Repeat(findings[1:len(findings)-1]+",", 499)+findings[1:]),
			func(s *relay.Submission) { s.Findings = slices.Repeat(s.Findings, 500) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := cleanSubmission()
			test.want(&want)
			got, err := webhookin.Decode([]byte(test.body))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte(changed(`"Escalate"`, "-1e3")))
	plainID := regexp.MustCompile(`^[!-~]{1,128}$`)
	f.Fuzz(func(t *testing.T, body []byte) {
		s, err := webhookin.Decode(body)
		switch {
		case err != nil:
			if strings.Contains(err.Error(), token) {
				t.Errorf("the error quotes the body: %v", err)
			}
		case !plainID.MatchString(s.ID) || s.Tool == "" || s.Secrets.ReviewURL == "" || len(s.Outcomes) > 0 && s.Secrets.Token == "":
			t.Errorf("accepted %+v", s)
		}
	})
}

func TestAWebhookTakesNothingFromTheOneBeforeIt(t *testing.T) {
	const sparse = `{"approvalId":"a","toolName":"t","expiresAt":"2030-08-01T14:22:31Z","reviewUrl":"r","findings":[{"ruleId":"only"}]}`
	want := relay.Submission{
		Question: approval.Question{ID: "a", Source: approval.SourceGate, Tool: "t", ExpiresAt: time.Date(2030, 8, 1, 14, 22, 31, 0, time.UTC), Findings: []approval.Finding{{RuleID: "only"}}},
		Secrets:  approval.Secrets{ReviewURL: "r"},
	}
	for end := range len(clean) + 1 { // it may have broken off anywhere
		_, _ = webhookin.Decode([]byte(clean[:end]))
		if got, err := webhookin.Decode([]byte(sparse)); err != nil || !cmp.Equal(got, want) {
			t.Fatalf("after %d bytes of another: %+v, %v", end, got, err)
		}
	}
}
