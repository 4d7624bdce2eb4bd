package review_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/relay"
)

func TestTheInboxIsForNamedApproversAlone(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		anas, chos := w.raise(deletion), w.raise(payroll)
		w.reach(approval.Network{Host: "example.org", Method: "GET", Path: "/a"})
		w.open(ana, "/review/").says(200, "DELETE FROM invoices", "changes-data", "Until about 00:10 UTC (10 minutes left)", "example.org:443", "GET /a").lacks("payroll", chos.id, " checked", "?t=")
		w.open(cho, "/review/").says(200, "run_payroll").lacks("invoices", "support-agent")
		w.open(eve, "/review/").says(403, "not a named approver").lacks("invoices")
		w.open(eve, "/review/?view=recent").says(403)
		w.postToInbox(eve, "outcome=deny&id="+anas.id).says(403)

		unknown := w.postToInbox(cho, "outcome=approve&id="+strings.Repeat("0", 32)).says(409, "Unknown, or not yours")
		if others := w.postToInbox(cho, "outcome=approve&id="+anas.id); strings.ReplaceAll(others.html(), anas.id[:10], "0000000000") != unknown.html() {
			t.Errorf("another team's request can be told from an unknown one:\n%s", others.text())
		}
		w.waiting(2)
	})
	for _, s := range []setup{{linkOnly: true}, {linkOnly: true, noSignIn: true}} {
		inWorld(t, s, func(w *world) {
			r := w.raise(deletion)
			w.open(ana, "/review/").says(404, "There is no inbox here").lacks("invoices")
			w.postToInbox(ana, "outcome=approve&id="+r.id).says(404, "There is no inbox here")
			w.waiting(1)
		})
	}
}

func TestAPressDecidesWhatWasShownAndNamesWhatDidNotCount(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		repeats := w.repeat(20, closing(1))
		time.Sleep(time.Second)
		w.raise(closing(2))
		w.raise(refund)
		host := w.reach(approval.Network{Host: "example.org"})
		inbox := w.open(ana, "/review/").says(200, "×20")
		w.raise(closing(1))
		w.post(ben, repeats[7], "outcome=deny")

		for range 2 { // a reload says the same
			inbox.press("Approve ticked", inbox.ticks(0, 2, 3)).
				says(207, "1 of 22 did not count", "20 requests approved", "It has closed: Denied, by "+ben, repeats[7].id[:10], "1 of 2 approvals", "Allowed once")
		}
		w.heard(approval.Approve, ana, repeats[8:]...)
		w.waiting(3)
		w.open(ana, host.link).says(410, "Allowed once")
		w.open(ana, "/review/").says(200, "Not waiting for you", "Can still approve: "+ben).follow("Recent").says(200, "Approved by "+ana, "×19", "Denied by "+ben)
	})
}

func TestTheListApprovesOnlyWhatItShowsWholeAndWithoutWarning(t *testing.T) {
	previewing := func(preview string) gatesim.Ticket { return ticket("a", "r", "run_shell", preview) }
	manyFindings := deletion
	for range 4 {
		manyFindings.Findings = append(manyFindings.Findings, deletion.Findings...)
	}
	for warning, call := range map[string]gatesim.Ticket{
		"Too long to show":                previewing(strings.Repeat("a", 400) + "; rm -rf /"),
		"Too long to show here":           previewing("ls" + strings.Repeat("\n", 9) + "rm -rf /"),
		"Too long to show here in":        manyFindings,
		"Too long to show here in full":   ticket(strings.Repeat("a", 121), "r", "run_shell", "ls"),
		"hidden characters":               previewing("ls\u202e"),
		"characters that pass for others": ticket("a", "r", "run_sh\u0435ll", "ls"),
		"credential is masked":            previewing("curl -H 'Authorization: Bearer " + strings.Repeat("aB3", 12) + "'"),
		"looks cut off":                   previewing("ls; …"),
		"the preview looks redacted":      previewing("psql ***"),
		"Gate gave no preview":            previewing(""),
	} {
		inWorld(t, setup{}, func(w *world) {
			r := w.raise(call)
			inbox := w.open(ana, "/review/").says(200, warning, "Open to approve").lacks("rm -rf", "Approve ticked")
			w.postToInbox(ana, inbox.ticks(0)+"outcome=approve").says(409, "only on its own page").follow("Open").says(200)
			inbox.press("Deny ticked", inbox.ticks(0)).says(200, "1 request refused")
			w.heard(approval.Deny, ana, r)
		})
	}
	inWorld(t, setup{}, func(w *world) {
		for _, n := range []approval.Network{{Host: "xn--bcher-kva.example"}, {Host: "example.org", Protocol: "tcp"}, {Host: "example.org", Path: "/a/../b"}} {
			w.postToInbox(ana, "outcome=always_host&id="+w.reach(n).id).says(409, "only on its own page")
		}
	})
}

func TestOnePressRefusesAllThatIsShownFromARunOrAnAgent(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		inRun := func(run string) gatesim.Ticket { return ticket("support-agent", run, "run_sql", "DELETE FROM t") }
		first, second, third := append(w.repeat(3, inRun("one")), w.raise(ticket("support-agent", "one", "ls", ""))), w.repeat(2, inRun("two")), w.raise(inRun("three"))
		other := w.raise(refund)
		inbox := w.open(ana, "/review/").says(200, "3 runs")
		w.raise(inRun("one"))

		inbox.follow("billing-agent").says(200, "issue_refund").lacks("DELETE")
		agent := inbox.follow("support-agent").says(200, "It has 5 requests here")
		agent.follow("two").says(200, "run two", "×2").lacks("refund").press("Stop the run…").press("Stop the run, and refuse 2 requests").says(200, "2 requests refused")
		w.heard(approval.StopRun, ana, second...)
		w.raise(inRun("one"))
		confirm := agent.press("Deny all 8 shown…", "id="+other.id).says(200, "Deny 6 requests?", "Nothing is decided yet").lacks("refund")
		w.waiting(8)
		w.post(ben, first[0], "outcome=approve")
		confirm.press("Deny 6 requests").says(207, "1 of 6 did not count")
		w.heard(approval.Deny, ana, first[1:]...)
		w.heard(approval.Deny, ana, third)
		w.waiting(2)
	})
}

func TestGrantsAreOfferedMadeListedAndEnded(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		repeats := w.repeat(40, deletion)
		w.open(ana, repeats[0].link).says(200, "Covers this exact call", "repeats that already wait. Ends after 100 uses or 15 minutes.").
			press("Allow it for 15 minutes").says(200, "A grant is in force", "in 15 minutes", "also answered 39 other requests")
		w.heard(approval.Approve, "grant:"+ana, append(repeats[1:], w.raise(deletion))...)

		inbox := w.open(ben, "/review/").follow("In force").says(200, "It allows this exact call", ana, "40 of 100", "in 15 minutes")
		w.open(cho, "/review/").follow("In force").lacks("invoices")
		outsider := inbox
		outsider.person = cho
		outsider.press("End this grant").says(404)
		inbox.press("End this grant").says(200, "The grant has ended")
		inbox.press("End this grant").says(404, "Ended by "+ben)
		w.postToInbox(ben, "end=x").says(400)
		again := w.raise(deletion)
		w.postToInbox(ana, "outcome=approve&grant=1h&id="+again.id).says(400, "made on one request")
		w.waiting(1)

		w.open(ana, w.raise(ticket("a", "", "restart", "web")).link).
			offers("Approve", "Allow it for 10 minutes", "Deny", "Stop the run", "Block for 15 minutes", "Block for 1 hour")
		cut := w.raise(ticket("a", "r", "run_shell", "ls …"))
		w.open(ana, cut.link).says(200, "cannot be allowed in advance: the preview looks cut off").lacks("Allow it for")
		w.post(ana, cut, "outcome=approve&grant=1h").says(400, "Nothing was decided", "looks cut off")

		shared := w.raise(refund)
		w.post(ana, shared, "outcome=approve").says(202)
		w.open(ben, shared.link).says(200, ana+" approved just this once").lacks("Allow it for")
		w.post(ben, shared, "outcome=approve&grant=1h").says(200, "No grant was made")
	})
}

func TestAFloodHidesNoOtherCallAndOnePressRefusesThePage(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.flood(2100, deletion)
		time.Sleep(time.Second)
		w.raise(refund)
		inbox := w.open(ana, "/review/").says(200, "×1,999", "101 more of the same are not shown", "issue_refund", "101 more requests not shown")
		inbox.press("Deny all 2,000 shown…", inbox.ticks(0, 1)).press("Deny 2,000 requests").says(200, "2,000 requests refused")
		w.waiting(101)
	})
}

func TestTheLongestIDsStillFitInOneForm(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		var raising sync.WaitGroup
		for i := range 1200 {
			raising.Go(func() {
				must(w.engine.Submit(w.Context(), relay.Submission{ReceivedAt: time.Now(), Question: approval.Question{
					ID: fmt.Sprintf("%04d%s", i, strings.Repeat("%&+/", 31)), Source: approval.SourceGate, Tool: "ls", Preview: "-l",
					Outcomes: []approval.Outcome{approval.Approve, approval.Deny}, ExpiresAt: time.Now().Add(time.Hour),
				}}))
			})
		}
		raising.Wait()
		inbox := w.open(ana, "/review/").says(200, "×520", "680 more")
		inbox.press("Deny all 520 shown…", inbox.ticks(0)).press("Deny 520 requests").says(202, "520 requests counted") // Gate knows none of them
	})
}

// flood raises one call many times at once.
func (w *world) flood(n int, call gatesim.Ticket) {
	var raising sync.WaitGroup
	for range n {
		raising.Go(func() { w.raise(call) })
	}
	raising.Wait()
}

func TestAFormThatComesBackHasOnlyTheVisitorsOwnTicks(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.raise(closing(1))
		w.raise(deletion)
		inbox, tooLong := w.open(ana, "/review/?run=run-8812"), "reason="+strings.Repeat("a", 501)
		inbox.press("Deny all 2 shown…", tooLong).says(400).lacks(" checked>")
		if again := inbox.press("Stop the run…", inbox.ticks(0), tooLong).says(400); strings.Count(again.html(), " checked>") != 1 {
			t.Errorf("want one tick:\n%s", again.html())
		}
	})
}

func TestStoppingARunFromTheInboxSaysWhetherItStopped(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		stale := w.open(ana, "/review/?run=run-8812")
		w.post(ben, r, "outcome=approve")
		stale.press("Stop the run").says(409, "You have not stopped the run.")

		repeats := w.repeat(2, deletion)
		stale = w.open(ana, "/review/?run=run-8812").press("Stop the run…")
		w.post(ben, repeats[0], "outcome=approve")
		stale.press("Stop the run, and refuse 2 requests").says(207, "1 of 2 did not count", "1 request refused. The run is stopped.")
	})
}
