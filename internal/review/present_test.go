package review_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
)

// These tests are of what a browser's pages say when people overlap, reload and come late.

func TestTheAddressAfterAPressCanBeOpenedAgain(t *testing.T) {
	inWorld(t, setup{linkOnly: true, noSignIn: true}, func(w *world) {
		r := w.raise(deletion)
		first, second := w.browse("", r.link), w.browse("", r.link)
		approved := first.press("Approve").says(200, "Approved", "Gate took the decision")
		late := second.press("Deny", "reason=not+today").says(200, "Your “Deny” did not count", "not today")
		approved.reload().says(200, "Approved").lacks("did not count", "not today")
		late.reload().says(200, "Your “Deny” did not count", "not today")
		if strings.Contains(late.url.String(), "today") {
			t.Errorf("the address holds what was typed: %s", late.url)
		}
		w.restartPages()
		approved.reload().says(410, "Approved").lacks("did not count")
		w.heard(approval.Approve, "", r)
		w.audited(approval.EventTooLate, ": it did not count: not today")
	})
}

func TestARedirectTakesATokenNowhereNew(t *testing.T) {
	for _, needsToken := range []bool{true, false} {
		inWorld(t, setup{linkOnly: needsToken}, func(w *world) {
			r := w.raise(deletion)
			path, token, _ := strings.Cut(r.link, "?t=")
			answer := w.call(ana, path, new("outcome=deny&token="+token), func(r *http.Request) { r.Header.Set("Accept", "text/html") })
			to := answer.Header().Get("Location")
			if answer.Code != http.StatusSeeOther || !strings.HasPrefix(to, "./"+r.id+"?") || strings.Contains(to, token) != needsToken {
				t.Errorf("got %d to %q", answer.Code, to)
			}
			answer.Header().Del("Location")
			if rest := fmt.Sprint(answer.Header(), answer.Body, w.log); strings.Contains(rest, token) || !strings.Contains(rest, "no-referrer") || !strings.Contains(rest, "no-store") {
				t.Errorf("the rest of the answer, and the log: %s", rest)
			}
		})
	}
}

func TestAPressIsShownOnlyToItsAuthorAndOnlyOnItsPage(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r, other := w.raise(deletion), w.raise(closing(1))
		stale := w.browse(ben, r.link)
		w.post(ana, r, "outcome=approve")
		late := stale.press("Deny", "reason=between+us").says(200, "between us")
		w.browse(ana, late.url.String()).lacks("between us", "did not count")
		w.browse(ben, other.link+"&"+late.url.RawQuery).says(200).lacks("between us")
		w.browse(eve, late.url.String()).says(404)
		w.waiting(1)
	})
}

func TestOldPressesAreForgotten(t *testing.T) {
	inWorld(t, setup{linkOnly: true, noSignIn: true}, func(w *world) {
		shown := w.browse("", w.raise(deletion).link)
		first := shown.press("Deny", "reason="+strings.Repeat("a", 501)).says(200, "501 characters")
		for range 5 {
			shown.press("Deny", "reason="+strings.Repeat("a", 900_000))
		}
		first.reload().says(200).lacks("501 characters")
		w.waiting(1)
	})
}

func TestAnApprovalThatARefusalEndedIsNotSaidNotToHaveCounted(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(refund)
		inbox := w.browse(ana, "/review/")
		first := w.browse(ana, r.link).says(200, "Counts as approval 1 of 2").press("Approve").says(200, "Your approval is counted")
		many := inbox.press("Approve ticked", inbox.ticks(0)).says(200, "Your choice is counted")
		w.browse(ben, r.link).lacks("Counts as approval").press("Deny")
		for _, p := range []page{first.reload(), w.browse(ana, r.link), w.post(ana, r, "outcome=approve").says(410)} {
			p.says(p.Code, "Denied", ben, "It was counted, but one refusal ends").lacks("did not count")
		}
		many.reload().says(200, "overruled for 1 of 1", "“Deny” by "+ben).lacks("id not count")
		w.audited(approval.EventTooLate)
	})
}

// race has Ana approve, and Ben press a quarter of a second later, while Gate takes 0.7 s.
func (w *world) race(r request, bens page, label string) (toAna, toBen page) {
	anas := w.browse(ana, r.link)
	w.gateDelay.Store(int64(700 * time.Millisecond))
	var people sync.WaitGroup
	people.Go(func() { toAna = anas.press("Approve") })
	time.Sleep(250 * time.Millisecond)
	people.Go(func() { toBen = bens.press(label) })
	people.Wait()
	w.heard(approval.Approve, ana, r)
	return toAna, toBen
}

func TestAStopThatMeetsAnApprovalAtASlowGate(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		bens := w.browse(ben, r.link)
		other := w.raise(closing(1))
		toAna, toBen := w.race(r, bens, "Stop the run")
		toAna.says(200, "Approved", "A refusal came too late")
		toBen.says(200, "The run is stopped", "too late for this request", "How this request ended: Approved").lacks("not stopped", "did not count")
		w.heard(approval.StopRun, ben, other)
	})
	inWorld(t, setup{}, func(w *world) {
		r, other := w.raise(deletion), w.raise(closing(1))
		_, toBen := w.race(r, w.browse(ben, r.link).press("Stop the run…"), "Stop the run, and refuse 2 requests")
		toBen.says(200, "The run is stopped", "It has closed: Approved, by "+ana).lacks("not stopped")
		w.heard(approval.StopRun, ben, other)
	})
	inWorld(t, setup{}, func(w *world) { // with no other request, nothing can carry the stop
		r := w.raise(deletion)
		_, toBen := w.race(r, w.browse(ben, r.link), "Stop the run")
		toBen.says(200, "You have not stopped the run")
	})
}

func TestALateStopSaysThatTheRunGoesOnAndLeadsToIt(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		first := w.raise(deletion)
		alone := w.browse(ben, first.link)
		second := w.raise(closing(1))
		withOthers := w.browse(ben, first.link)
		w.postToInbox(ana, "outcome=approve&id="+first.id+"+"+second.id).says(200)
		next := w.raise(closing(2))

		withOthers.press("Stop the run…").says(200, "You have not stopped the run", "Approved, by "+ana)
		alone.press("Stop the run").says(200, "You have not stopped the run").follow("What this run still has open").press("Stop the run").says(200, "The run is stopped")
		w.heard(approval.StopRun, ben, next)
	})
}

func TestABlockThatMeetsAnApprovalAtASlowGate(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		_, toBen := w.race(r, w.browse(ben, r.link), "Block for 1 hour")
		toBen.says(200, "too late for this one request", "How this request ended: Approved").headed("The agent is blocked").lacks("did not count")
		w.heard(approval.Deny, "block:"+ben, w.raise(closing(1)))
	})
}

func (p page) headed(title string) page {
	p.w.Helper()
	if !strings.Contains(p.html(), "<h1>"+title) {
		p.w.Errorf("the page is not headed %q:\n%.3000s", title, p.text())
	}
	return p
}

func TestAnEndedGrantOrBlockSaysWhoEndedItAndWhen(t *testing.T) {
	for button, kind := range map[string]string{"Allow it for 15 minutes": "grant", "Block for 15 minutes": "block"} {
		inWorld(t, setup{}, func(w *world) {
			r := w.raise(deletion)
			made := w.browse(ana, r.link).press(button).says(200, "in 15 minutes")
			inForce := w.browse(ana, "/review/").follow("In force")
			time.Sleep(2 * time.Minute)
			ended := []page{inForce.press("End this " + kind), inForce.press("End this " + kind), made.reload(), inForce.follow("Recent"), made.follow("All from this agent"), w.open(eve, r.link)}
			for _, p := range ended {
				p.says(p.Code, "The "+kind+" has ended", "Ended by "+ana+", at 00:02 UTC").lacks("minutes)", "is blocked", "grant is in force", "End this")
			}
			ended[1].says(200)
			ended[5].lacks("invoices", "support-agent")
		})
	}
	inWorld(t, setup{}, func(w *world) {
		made := w.browse(ana, w.raise(deletion).link).press("Allow it for 1 hour")
		w.flood(approval.MaxGrantUses, deletion)
		made.reload().says(200, "The grant has ended", "It was used up, at 00:00 UTC")
		time.Sleep(25 * time.Hour)
		made.reload().says(200, "It has ended").lacks("in force")
	})
}

func TestABlockThatIsLiftedOnSomeRoutesSaysSoToEachTeam(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.post(ana, w.raise(deletion), "outcome=deny&block=1h")
		bens := w.browse(ben, "/review/").follow("In force").says(200, "you cannot end it on 1 other route")
		for range 2 {
			bens.press("End this block").says(200, "Ended by "+ben, "It goes on for 1 route").offers()
		}
		w.browse(ana, "/review/").follow("In force").says(200, "The agent is blocked", "Routesbrief")
	})
}

func TestASecondDenierIsToldThatTheirReasonWasNotPassedOn(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.reach(approval.Network{Host: "example.org"})
		bens := w.browse(ben, r.link)
		w.browse(ana, r.link).press("Deny", "reason=first").says(200, "first").headed("Denied").lacks("What you typed")
		bens.press("Deny", "reason=use+the+mirror").says(200, "was not passed on", "What you typeduse the mirror", ana).headed("This had already been decided")
		w.audited(approval.EventTooLate, ben+": it did not count: use the mirror")
	})
}

func TestAQuorumTellsEachApproverWhatWasNarrowed(t *testing.T) {
	const twoPeople = `routes: [{name: all, to: [default], approvers: [ana@example.com, ben@example.com], quorum: 2, max_grant: 1h}]`
	inWorld(t, setup{policy: twoPeople}, func(w *world) {
		r := w.reach(approval.Network{Host: "example.org"})
		wide := w.browse(ana, r.link).press("Always allow this host")
		w.browse(ben, r.link).press("Allow once").says(200, "Allowed once").lacks("narrowed")
		wide.reload().says(200, "Allowed once", "Your choice was narrowed", "You chose “Always allow this host”")

		r = w.reach(approval.Network{Host: "example.net"})
		stale := w.browse(ben, r.link)
		w.post(ana, r, "outcome=once")
		w.browse(ben, r.link).offers("Allow once", "Deny", "Block for 15 minutes", "Block for 1 hour")
		stale.press("Always allow this host").says(200, "Your choice was narrowed")

		r = w.raise(deletion)
		long := w.browse(ana, r.link).says(200, "only if every approver").press("Allow it for 1 hour")
		w.browse(ben, r.link).press("Allow it for 15 minutes").says(200, "in 15 minutes").lacks("narrowed")
		long.reload().says(200, "Your grant was narrowed", "in 15 minutes")
		w.browse(ana, r.link).says(410, "Your grant was narrowed")
	})
}

func TestAnAnswerThatIsOnlyRecordedIsNotSaidToHaveArrived(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		one, many := w.ask(approval.Question{Tool: "Bash", Preview: `{"command":"ls"}`}), w.ask(approval.Question{Tool: "Bash", Preview: `{"command":"pwd"}`})
		w.postToInbox(ana, "outcome=approve&id="+many.id).says(200, "not yet final", "not yet collected").lacks("approved")
		recorded := w.browse(ana, one.link).press("Approve").says(200, "Your “Approve” is recorded, and not yet collected").lacks("Approved", "has the answer")
		w.post(ana, one, "outcome=approve").says(200, "not yet collected")
		w.raise(deletion)
		recorded.reload().follow("Next request").says(200, "invoices")
		must(w.door.Await(w.Context(), one.id))
		recorded.follow("Check again").says(200, "The agent has the answer").headed("Approved")
	})
}

func TestAMistakeComesBackByARedirectToo(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r, tooLong := w.raise(deletion), "reason="+strings.Repeat("a", 501)
		w.browse(ana, r.link).press("Deny", tooLong).reload().says(200, "Nothing was decided", "aaa")
		inbox := w.browse(ana, "/review/")
		inbox.press("Deny ticked", "reason=typed").reload().says(200, "No row was ticked", "typed")
		result := inbox.press("Deny ticked", inbox.ticks(0)).says(200, "1 request refused")
		w.restartPages()
		result.reload().says(200, "no longer kept", "Nothing is waiting")
	})
}

func TestTheInboxSaysWhenItWasTrueAndRefreshesOnlyWhileEmpty(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		if empty := w.browse(ana, "/review/"); empty.Header().Get("Refresh") == "" || !strings.Contains(empty.html(), "<title>Agent review<") {
			t.Errorf("the empty inbox has the headers %v", empty.Header())
		}
		w.repeat(2, deletion)
		w.post(ana, w.raise(refund), "outcome=approve")
		inbox := w.browse(ana, "/review/").says(200, "(2) Agent review", "As of 1 Jan, 00:00 UTC", "Until about 00:10 UTC").lacks(`href="#in-force`)
		if inbox.Header().Get("Refresh") != "" {
			t.Error("a list with ticks to lose refreshes itself")
		}
		w.raise(closing(1))
		inbox.follow("Refresh").says(200, "(3) Agent review")
		inbox.press("Approve ticked", inbox.ticks(0)).says(200, "2 requests approved", "Next request (1 waiting)").lacks("Nothing more")
	})
}

func TestRecentCountsEveryRepeatAndLeadsFurtherBack(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		approveAll := func() {
			inbox := w.open(ana, "/review/")
			var rows []int
			for i := range checkbox.FindAllString(inbox.html(), -1) {
				rows = append(rows, i)
			}
			inbox.press("Approve ticked", inbox.ticks(rows...)).says(200)
			time.Sleep(time.Second)
		}
		w.post(ben, w.raise(deletion), "outcome=deny")
		time.Sleep(time.Second)
		w.flood(60, closing(0))
		approveAll()
		w.open(ana, "/review/?view=recent").says(200, "×60", "Denied by "+ben).lacks("Earlier")

		for i := range 55 {
			w.raise(closing(i + 1))
		}
		approveAll()
		latest := w.open(ana, "/review/?view=recent").says(200, "These go back to").lacks("Denied")
		earlier := latest.follow("Earlier").says(200, "×60", "Denied by "+ben).lacks("Earlier")
		if rows := strings.Count(latest.text()+earlier.text(), "Approved by"); rows != 56 {
			t.Errorf("the two pages have %d rows of approvals, want 56", rows)
		}
		w.open(cho, "/review/?view=recent").says(200, "Nothing has closed")
	})
}

func TestANetworkGrantSaysWhatItCoversAndTCPHasNone(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		const covers = "this method and path on this host, with any query, headers or body"
		shown := w.browse(ana, w.reach(approval.Network{Host: "example.org", Method: "POST", Path: "/upload"}).link).says(200, covers).lacks("exact call")
		if inView, _, _ := strings.Cut(shown.html(), `<details class="more grants">`); strings.Count(inView, "<button") != 3 || !strings.Contains(shown.html(), `<details class="more blocks">`) {
			t.Errorf("grants and blocks are not behind a disclosure:\n%s", shown.html())
		}
		shown.press("Allow it for 1 hour").says(200, covers).lacks("exact call")

		tcp := w.reach(approval.Network{Host: "db.example.org", Port: 5432, Protocol: "tcp"})
		w.open(ana, tcp.link).says(200, "plain TCP connection cannot be allowed in advance").lacks("Allow it for")
		w.post(ana, tcp, "outcome=once&grant=1h").says(400, "plain TCP")
	})
}

func TestAnOwnerIsOfferedOnlyRefusalsAndToldWhy(t *testing.T) {
	inWorld(t, setup{policy: teams + "agents: {support-agent: {owner: ana@example.com}, hr-agent: {owner: eve@example.com}}\n"}, func(w *world) {
		const why = "You own this agent, so your approval does not count"
		r := w.raise(deletion)
		w.open(ben, r.link).says(200, "Owner"+ana).lacks(why)
		w.open(ana, r.link).says(200, why, "Who can approve: "+ben+".").offers("Deny", "Stop the run", "Block for 15 minutes", "Block for 1 hour")
		w.post(ana, r, "outcome=approve&reason=mine").says(403, why, "mine")
		inbox := w.open(ana, "/review/").says(200, why, "Owner "+ana, "Not waiting for you").offers("Deny ticked").lacks("(1) Agent")
		w.postToInbox(ana, inbox.ticks(0)+"outcome=approve").says(409, why)
		w.waiting(1)

		w.browse(ben, r.link).press("Block for 1 hour")
		// Eve is nobody's approver, and her agent has nothing open.
		w.browse(eve, "/review/?view=halt&source=gate&agent=hr-agent").press("Block for 1 hour").says(200, "The agent is blocked", "Owner "+eve).lacks("support-agent")
		w.heard(approval.Deny, "block:"+eve, w.raise(payroll))
		w.open(ana, "/review/?source=gate&agent=support-agent").says(200, "The agent is blocked").offers()
	})
}

func TestSomeoneWhomAnEscalationAddsIsOfferedOnlyThatRequest(t *testing.T) {
	const escalating = `channels: {oncall: {slack: C0ONCALL123}}
routes: [{name: all, to: [default], approvers: [ana@example.com], escalate: {after: 2m, to: [oncall], approvers: [cho@example.com]}}]`
	inWorld(t, setup{policy: escalating}, func(w *world) {
		r := w.raise(deletion)
		w.open(cho, r.link).says(403)
		time.Sleep(3 * time.Minute)
		shown := w.browse(cho, r.link).says(200, "but not later ones").offers("Approve", "Deny", "Stop the run")
		w.browse(cho, "/review/").follow("Halt").says(200, "would hold nowhere").offers()
		w.post(cho, r, "outcome=deny&block=1h").says(400)
		w.postToInbox(cho, "block=1h&"+url.Values{"source": {"gate"}, "agent": {deletion.Agent}}.Encode()).says(400, "hold nowhere")
		shown.press("Approve").says(200, "Approved")
		w.heard(approval.Approve, cho, r)
	})
}
