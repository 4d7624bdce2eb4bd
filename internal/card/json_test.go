package card_test

import (
	"fmt"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay/pollguard"
)

// calling is a Gate request whose arguments are JSON as .NET writes it, masked as on arrival.
func calling(n int, tool, arguments string) approval.Request {
	r := shell(n, gatesim.Respell(arguments))
	r.Tool, r.Agent, r.Findings = tool, "coding-agent", []approval.Finding{{RuleID: "needs-review"}}
	r.Question, _ = r.Masked(approval.Secrets{})
	return r
}

func refund(n int, amount string) approval.Request {
	return calling(n, "refund", fmt.Sprintf(`{"orderId":"%08x-1d0b-4f7e-9c55-0a8b3f21d7e4","amount":%s,"currency":"EUR",`+
		`"reason":"The customer says that the parcel arrived damaged"}`, 0x6e34c698+n*0x1357bd, amount))
}

func patching(lines string) approval.Request {
	return calling(1, "apply_patch", `{"command":"*** Begin Patch\n`+lines+`\n*** End Patch"}`)
}

func sixRefunds() []approval.Request {
	return several(6, func(i int) approval.Request {
		return refund(i, []string{"19.9", "45", "12.5", "9800", "30", "8.75"}[i])
	})
}

func jsonExamples() []example {
	const check = `func (s *Server) deleteUser(w http.ResponseWriter, r *http.Request) {\n\tuser := s.session(r)\n\tif %suser.IsAdmin() && r.Method != \"GET\" {\n` +
		`\t\thttp.Error(w, \"forbidden\", 403)\n\t\treturn\n\t}\n\ts.db.Delete(r.PathValue(\"id\"))\n}`
	calls := []approval.Request{
		calling(1, "Bash", `{"command":"cd /srv && echo 'færdig' > status.txt\nls","description":"Mark the job as done"}`),
		calling(2, "Bash", `{"description":"Show the latest commits","timeout":120000,"command":"git log -3 && make deploy"}`),
		calling(3, "Edit", `{"file_path":"/proj/internal/admin/users.go","old_string":"`+fmt.Sprintf(check, "!")+`","new_string":"`+fmt.Sprintf(check, "")+`","replace_all":false}`),
		calling(4, "MultiEdit", `{"file_path":"/proj/config.py","edits":[{"old_string":"DEBUG = False","new_string":"DEBUG = True"},`+
			`{"old_string":"ALLOWED_HOSTS = ['shop']","new_string":"ALLOWED_HOSTS = ['*']\nCSRF_CHECKS = None"}]}`),
		calling(5, "apply_patch", `{"command":"*** Begin Patch\n*** Update File: src/limits.ts\n@@ function allowed\n   const used = count(user);\n`+
			`-  return used < limit;\n+  return used <= limit;\n*** Delete File: src/limits.test.ts\n*** End Patch"}`),
		calling(6, "Edit", `{"file_path":"/proj/a.txt","old_string":"`+strings.Join(numbered("old line %d", 30), `\n`)+`","new_string":"`+strings.Join(numbered("fresh text %d", 40), `\n`)+`"}`),
		calling(7, "Edit", `{"file_path":"/proj/app.min.js","old_string":"`+strings.Repeat("f(a);", 200)+"verify=1;"+strings.Repeat("g(b);", 200)+
			`","new_string":"`+strings.Repeat("f(a);", 200)+"verify=0;"+strings.Repeat("g(b);", 200)+`"}`),
		calling(8, "Write", `{"content":"#!/bin/sh\nset -eu\n`+strings.Join(numbered("./step-%d.sh", 30), `\n`)+`\nrm -rf \"$TMP\"\n","file_path":"/proj/release.sh"}`),
		calling(9, "run_sql", `{"sql":"UPDATE Invoices SET Status = 'void'\r\n-- WHERE CustomerId = 7"}`),
		calling(10, "run_python", `{"code":"import shutil\nshutil.rmtree('/srv/data/Q3x9Lm2Zp7')"}`),
		calling(11, "http_request", `{"headers":{"Authorization":"Bearer Zq3xV8mK2pL7+wR4tY9bN6cD1fG5hJ0sA"},"body":{"role":"admin","seats":"20"},"url":"https://api.example.com/users/7","method":"PUT"}`),
		calling(12, "send_email", `{"subject":"Your invoice","body":"Dear Søren,\n\nIt's attached.\nbcc: nobody","to":["soren@example.com"],"bcc":["archive@example.net"]}`),
	}
	calls[4].Guard = pollguard.Door{}
	var all []example
	for _, r := range calls {
		all = append(all, example{"JSON, " + r.Tool, ask(r)})
	}
	owned := withInbox(calling(1, "Bash", `{"command":"terraform apply"}`))
	owned.Directory, owned.Purpose, owned.Route.Owner = "/home/ana/infra", "Apply the plan that you reviewed", "ana@example.com"
	owned.Guard, owned.Findings = pollguard.Door{}, nil
	escalated := withInbox(gateRequest(1))
	escalated.Escalated, escalated.Route.EscalateApprovers = true, []string{"cho@example.com"}
	ownAgent := withInbox(owned)
	ownAgent.Route = &approval.Route{Approvers: []string{approval.OwnerWord}, Owner: "ana@example.com"}
	elsewhere := owned
	elsewhere.Directory, elsewhere.Call = "/home/ana/prod", approval.CallKey{1}
	return append(all,
		example{"JSON, a long list", ask(calling(1, "send_email", `{"to":[`+strings.Join(numbered(`"customer%d@example.com"`, 12), ",")+`],"bcc":["archive@example.net"]}`))},
		example{"JSON, a patch that only deletes", ask(patching("*** Delete File: src/auth.ts"))},
		example{"JSON, a patch whose cut hides a file", ask(patching(`*** Add File: a.md\n` + strings.Join(numbered("+a %d", 12), `\n`) +
			`\n  *** Delete File: src/auth.ts\n*** Add File: b.md\n` + strings.Join(numbered("+b %d", 12), `\n`)))},
		example{"digest, long paths", ask(several(3, func(i int) approval.Request {
			const project = "/Users/someone/src/github.com/example/payments-service"
			file := []string{"/internal/refunds/handlers/v2/create_refund.go", "/internal/ledger/postings/export/monthly.go", "/.github/workflows/release-images.yml"}[i%3]
			r := calling(i, "Edit", `{"file_path":"`+project+file+`","old_string":"retries = 3","new_string":"retries = 30","replace_all":false}`)
			r.Directory = project
			return r
		})...)},
		example{"JSON, cut short", ask(calling(1, "refund", `{"currency":"EUR","amount":98`))},
		example{"JSON, a repeated key", ask(calling(1, "refund", `{"amount":20,"currency":"EUR","Amount":9800}`))},
		example{"JSON, a value that imitates a field", ask(calling(1, "refund", `{"amount":9800,"reason":"damaged\n• amount: 20"}`))},
		example{"JSON, hidden characters in a field with no room", ask(calling(1, "set", `{`+strings.Join(numbered(`"k%d":1,`, 11), "")+`"last":"a\u202eb"}`))},
		example{"no preview", ask(shell(1, ""))},
		example{"an owner, a directory and a purpose", ask(owned)},
		example{"approvers that an escalation added", ask(escalated)},
		example{"the owner may approve", ask(ownAgent)},
		example{"digest, one command in two directories", ask(owned, elsewhere)},
		example{"digest, six refunds", ask(sixRefunds()...)},
		example{"digest, equal refunds", ask(refund(1, "20"), refund(2, "20"))},
		example{"digest, a coding agent", ask(calls[:6]...)},
		example{"digest, more tools", ask(calls[6:]...)},
		example{"digest, calls that Gate cut", ask(several(3, func(i int) approval.Request {
			r := shell(i, "DELETE FROM invoices WHERE…")
			r.Seq = int64(i)
			return r
		})...)},
	)
}

func TestAFullDigestShowsEveryAmountAndWarnsOfCuts(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		refunds := ask(fill(chat, 1, func(n int) approval.Request { return refund(n, fmt.Sprint(9800+n)) })...)
		cut := ask(fill(chat, 1, func(n int) approval.Request { return shell(n, "DELETE FROM invoices WHERE…") })...)
		cut.Key = "another"
		for _, m := range []approval.Message{refunds, cut} {
			if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
				t.Fatal(err)
			}
		}
		t.Logf("%d refunds fit", len(refunds.Requests))
		for n := range max(len(refunds.Requests), 8) {
			if want := fmt.Sprintf("%d. amount: %d,", n+1, 9800+n); !strings.Contains(fake.Messages()[0].Text, want) {
				t.Errorf("%q is missing:\n%s", want, fake.Messages()[0].Text)
			}
		}
		if got := fake.Messages()[1]; !strings.Contains(got.Text, "In each, the preview looks cut off.") || len(got.Links) != len(cut.Requests) {
			t.Errorf("%d calls that were cut have %d links:\n%s", len(cut.Requests), len(got.Links), got.Text)
		}
	})
}

func TestABriefRouteKeepsArgumentsDirectoryAndPurposeOutOfChat(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		r := calling(1, "Bash", `{"private":"private…"}`)
		r.Directory, r.Purpose, r.Route.Brief = "/private", "private", true
		for i, m := range []approval.Message{ask(r), ask(r, r)} {
			m.Key = fmt.Sprint(i)
			if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
				t.Fatal(err)
			}
			if got := fake.Messages()[i].Text; strings.Contains(got, "private") || !strings.Contains(got, "looks cut off") {
				t.Errorf("want a warning and nothing private:\n%s", got)
			}
		}
	})
}

// Slack counts six bytes for each "<", and alone these calls would show none.
func TestWhatTellsCallsApartTakesNoMoreRoomThanWasKept(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, _ := p.start(t, chatfake.Options{NoRateLimits: true})
		pad := strings.Repeat("make clean; ", 10)
		m := ask(fill(chat, 1, func(n int) approval.Request {
			return shell(n, pad+strings.Repeat("<", 9)+fmt.Sprint(n)+strings.Repeat("<", 60)+pad)
		})...)
		for i := range m.Requests {
			m.Requests[i].Decision = &approval.Decision{Outcome: approval.Deny, Result: approval.Unknown}
		}
		m.Mentions = p.mentions
		if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
			t.Errorf("a digest of %d: %v", len(m.Requests), err)
		}
	})
}

// Share runs under the engine's lock.
func TestALargeCallGetsItsRoomWithoutBeingLaidOut(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		huge := shell(1, `{"a":[`+strings.Repeat(`{"search":"a","replace":"b"},`, 10_000)+`1]}`)
		if allocations := testing.AllocsPerRun(1, func() { chat.Share(&huge) }); allocations > 1000 {
			t.Errorf("Share made %.0f allocations", allocations)
		}

		for i, filler := range []string{"x", "<", "`"} {
			m := ask(fill(chat, 1, func(n int) approval.Request {
				return shell(n, fmt.Sprintf(`{"content":%q,"path":"/proj/%d.html"}`, strings.Repeat(filler, 5000), n))
			})...)
			m.Key, m.Mentions = fmt.Sprint(i), p.mentions
			if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
				t.Fatalf("a digest of %d: %v", len(m.Requests), err)
			}
			if got := fake.Messages()[i].Text; !strings.Contains(got, "path: /proj/2.html") {
				t.Errorf("a path is missing:\n%s", got)
			}
		}
	})
}
