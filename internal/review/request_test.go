package review_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

func TestALatePressIsToldThatItDidNotCount(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		first, second := w.open(ana, r.link), w.open(ben, r.link)
		result := first.press("Approve", "reason=OPS-1234").says(200, "Approved", "OPS-1234")
		if again := first.press("Approve", "reason=OPS-1234"); again.Code != 200 || again.html() != result.html() {
			t.Errorf("a double click gives %d:\n%s", again.Code, again.text())
		}
		second.press("Stop the run").says(410, "Your “Stop the run” did not count", "You have not stopped the run", "How this request ended: Approved", ana).offers()
		second.press("Allow it for 1 hour").says(410, "Your grant did not count")
		w.heard(approval.Approve, ana, r)

		time.Sleep(25 * time.Hour)
		w.open(ben, r.link).says(410, "Approved", ana, "1 Jan, 00:00 UTC (25 hours ago)", "DELETE FROM invoices").offers()
		w.open(eve, r.link).says(410, "Approved", ana).lacks("invoices", "run_sql", "support-agent", "OPS-1234")
	})
}

func TestWithoutApproversAClosedLinkShowsNoneOfTheCall(t *testing.T) {
	inWorld(t, setup{linkOnly: true, noSignIn: true}, func(w *world) {
		r, other := w.reach(approval.Network{Host: "example.org", Path: "/secret"}), w.raise(deletion)
		w.open("", r.link).says(200, "The agent is told the reason").offers("Allow once", "Always allow this request", "Always allow this host", "Deny")
		w.open("", other.link).says(200, "The agent never hears it").offers("Approve", "Deny", "Stop the run")
		w.post("", r, "outcome=once&id="+other.id).says(403, "A link reaches one request")
		w.post("", r, "outcome=deny&block=1h").says(400, "own named approvers can make a block")
		w.post("", r, "outcome=once").says(200, "Allowed once").lacks("/secret", "Inbox")
		w.post("", r, "outcome=once").says(200, "Allowed once").lacks("example.org")
		w.open("", r.link).says(410, "Allowed once").lacks("example.org", "/secret", "build-7")
		w.waiting(1)
	})
}

func TestEveryLinkThatDoesNotWorkGetsTheSamePage(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		open, closed := w.raise(deletion), w.raise(deletion)
		w.post(ana, closed, "outcome=deny").says(200)
		want := w.open(eve, "/review/unknown?t=x").says(404)
		for _, r := range []request{open, closed} {
			wrong := request{link: r.link + "x"}
			for i, p := range []page{
				w.open(ana, wrong.link), w.post(ana, wrong, "outcome=deny&reason=typed"), w.post(ana, wrong, "outcome=deny&id="+open.id),
				w.open(eve, "/review/"+r.id), w.open(cho, "/review/"+r.id+"?t="), w.call(cho, "/review/"+r.id, new("outcome=deny")),
			} {
				if p.Code != want.Code || p.Body.String() != want.Body.String() || !cmp.Equal(p.Header(), want.Header()) {
					t.Errorf("try %d got %d, or a page that differs from an unknown id's", i, p.Code)
				}
			}
		}
		w.open(ana, "/review/"+open.id).says(200, "DELETE FROM invoices") // an approver needs no token
		w.waiting(1)
	})
}

func TestARefusalEndsTheResendingOfAnApproval(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		w.gateAnswers(http.StatusBadGateway)
		w.post(ana, r, "outcome=approve").says(202, "Your “Approve” was sent, result unknown", "only a few times").lacks("keeps")
		theirs := w.open(ben, r.link).says(200, "“Approve” by "+ana).offers("Deny", "Stop the run", "Block for 15 minutes", "Block for 1 hour")
		theirs.press("Stop the run").says(202, "keeps sending", "An approval was being sent", "may or may not have taken it")
		w.post(ana, r, "outcome=approve").says(409, "Your approval was overruled", "“Stop the run” by "+ben)
		w.gateAnswers(0)
		w.heard(approval.StopRun, ben, r)
		synctest.Wait()
		w.open(ana, r.link).says(410, "Run stopped", "Your “Approve” came first", "Gate did not take that approval")
	})
}

func TestBothPeopleAreToldWhenARefusalMeetsAnApprovalOnItsWay(t *testing.T) {
	for name, tc := range map[string]struct {
		gateTakesIt           bool
		approver, refuser     int
		toApprover, toRefuser string
	}{
		"Gate hangs":    {false, 409, 200, "Your approval was overruled", "the refusal ended its sending"},
		"Gate takes it": {true, 200, 410, "A refusal came too late", "You have not stopped the run"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, setup{}, func(w *world) {
				r := w.raise(deletion)
				if tc.gateTakesIt {
					w.gateDelay.Store(int64(500 * time.Millisecond))
				} else {
					w.atGate.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
						w.gateAnswers(0)
						<-r.Context().Done()
					})))
				}
				var people sync.WaitGroup
				people.Go(func() { w.post(ana, r, "outcome=approve").says(tc.approver, tc.toApprover, ben) })
				synctest.Wait()
				people.Go(func() { w.post(ben, r, "outcome=stop_run").says(tc.refuser, tc.toRefuser, ana) })
				synctest.Wait()
				w.open(ana, r.link).says(200, "“Stop the run” by "+ben+" is recorded").offers()
				people.Wait()
			})
		})
	}
}

func TestAnApprovalThatGateRefusesIsNotSaidToBeRetried(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		w.gateAnswers(http.StatusUnauthorized)
		failed := w.post(ana, r, "outcome=approve&reason=OPS-1").says(502, "Gate answered 401", "has stopped sending", "OPS-1").lacks("RELAY_", "keeps")
		w.open(ana, "/review/").says(200, "Gate answered 401").lacks("RELAY_")
		w.gateAnswers(0)
		failed.press("Approve").says(200, "Approved")
	})
}

func TestStoppingARunStopsItsOtherRequests(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		salaries := ticket(deletion.Agent, deletion.Run, payroll.Tool, payroll.Preview)
		first, second, chos := w.raise(deletion), w.raise(closing(1)), w.raise(salaries)
		w.open(ana, first.link).says(200, "also refuses its 1 other open request")
		w.post(ana, first, "outcome=stop_run").says(200, "also answered 1 other request")
		w.heard(approval.StopRun, ana, first, second)
		time.Sleep(time.Second)
		w.open(cho, chos.link).says(200, "This run was stopped by "+ana)
		inbox := w.open(cho, "/review/").says(200, "This run was stopped", "Open to approve")
		w.postToInbox(cho, inbox.ticks(0)+"outcome=approve").says(409)
	})
}

func TestARowKeepsItsRunsStopAfterALaterNote(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		inRun := func(run string) request { return w.raise(ticket(deletion.Agent, run, payroll.Tool, payroll.Preview)) }
		twins := []request{inRun("another"), inRun(deletion.Run)}
		w.post(ana, w.raise(deletion), "outcome=stop_run")
		time.Sleep(time.Second)
		w.gateAnswers(http.StatusUnauthorized)
		for _, r := range twins {
			w.post(cho, r, "outcome=approve").says(502)
		}
		w.open(cho, "/review/").says(200, "Its run was stopped", "Open to approve").lacks("×2")
	})
}

func TestAPageWarnsThatItsCallWasJustRefused(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		const warning = "The same call was refused earlier in this run"
		w.post(ben, w.raise(deletion), "outcome=deny&reason=Not+on+production")
		time.Sleep(2 * time.Minute)
		again := w.raise(deletion)
		w.open(ana, again.link).says(200, warning+" “Deny” by "+ben+", at 00:00 UTC (2 minutes ago). Not on production")
		w.open(ana, w.raise(closing(1)).link).lacks(warning)
		w.post(ana, again, "outcome=approve").lacks(warning)
		w.open(ana, w.raise(deletion).link).lacks(warning) // the latest answer to it is an approval
	})
}

func TestAlwaysTellsOfTheOthersThatItAnswered(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		first, second := w.reach(approval.Network{Host: "example.org", Path: "/a"}), w.reach(approval.Network{Host: "example.org", Path: "/b"})
		w.open(ana, first.link).says(200, "also answers the questions").press("Always allow this host").says(200, "also answered 1 other request")
		w.open(ana, second.link).says(410, "Allowed once", "covered by the answer to")
	})
}

func TestTheFirstOfTwoApproversIsShownTheWayOn(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(refund)
		w.raise(deletion)
		counted := w.post(ana, r, "outcome=approve&reason=OPS-7").says(202, "1 of 2", "You can still refuse", "Who else can approve: "+ben+", anyone else in the group finance").
			offers("Deny", "Stop the run", "Block for 15 minutes", "Block for 1 hour").lacks("OPS-7</textarea>")
		counted.follow("Next request").says(200, "DELETE FROM invoices")
		w.post(ana, r, "outcome=approve").says(409, "Your approval is counted")
		w.open(ben, r.link).says(200, ana+" chose “Approve”OPS-7")
		counted.press("Deny").says(200, "Denied")
		w.heard(approval.Deny, ana, r)
	})
}

func TestTheSameCallsAreDecidedTogetherAndNoLaterOne(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		long := ticket("a", "r", "run_sql", strings.Repeat("SELECT 1;\n", 30)) // which the list would not approve
		same, other := w.repeat(3, long), w.raise(deletion)
		shown := w.open(ana, same[0].link).says(200, "cannot be allowed in advance")
		w.raise(long)
		shown.press("Approve: this and the 2 that are the same").says(200, "3 requests approved").follow("Next request").says(200, "DELETE FROM invoices")
		w.heard(approval.Approve, ana, same...)
		w.post(ana, same[0], "outcome=approve&id="+other.id).says(207, "1 of 2 did not count")
		w.waiting(2)
	})
}

func TestEndingsThatAreHardToBringAbout(t *testing.T) {
	with := func(state approval.State, r approval.Result) approval.Status {
		return approval.Status{State: state, Decision: &approval.Decision{Outcome: approval.Approve, Result: r, Cause: "Gate was not reached"}}
	}
	for _, tc := range []struct {
		after  approval.Status
		err    error
		status int
		text   string
	}{
		{with(approval.Decided, approval.Unknown), nil, 202, "Sent, result unknown"},
		{with(approval.Open, approval.Sending), nil, 202, "is being sent"},
		{with(approval.Expired, approval.NotTaken), relay.ErrNotTaken, 410, "Gate never took “Approve”. Gate was not reached."},
		{approval.Status{State: approval.ClosedAtGate}, relay.ErrClosed, 410, "the relay cannot see which"},
		{approval.Status{State: approval.ClosedAtGate, Unanswered: true}, relay.ErrClosed, 410, "Nobody answered here"},
		{approval.Status{State: approval.Expired, Unanswered: true, Votes: []approval.Vote{{By: ben}}}, relay.ErrClosed, 410, "Not enough people answered here"},
		{approval.Status{State: approval.ClosedAtGate, WasAnswered: true, Note: "An approval was sent, result unknown."}, relay.ErrClosed, 410, "result unknown. Gate’s own record"},
		{approval.Status{State: approval.Expired}, relay.ErrAlreadyVoted, 410, "Expired"},
		{approval.Status{State: approval.Withdrawn, Cause: "the run ended"}, relay.ErrClosed, 410, "the run ended"},
		{approval.Status{State: approval.Undelivered, Cause: "set RELAY_SLACK_TOKEN"}, relay.ErrClosed, 410, "Reached nobody"},
		{approval.Status{State: approval.Open}, relay.ErrNotOffered, 400, "does not offer"},
		{approval.Status{}, relay.ErrUnavailable, 503, "Back to the request"},
	} {
		e := newEngine(publicURL, "a")
		e.after, e.err = tc.after, tc.err
		w := &world{TB: t, pages: behindProxy(t, e)}
		w.post(ana, request{link: e.link}, "outcome=approve&reason=typed").says(tc.status, tc.text, "typed").lacks("Gate took the decision", "RELAY_")
	}
}

func TestARepeatFromAStoppedRunIsApprovedOnlyWhereThatIsSaid(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		inStoppedRun := ticket(deletion.Agent, deletion.Run, payroll.Tool, payroll.Preview)
		stopped, running := w.repeat(2, inStoppedRun), w.raise(ticket(deletion.Agent, "another", payroll.Tool, payroll.Preview))
		w.post(ana, w.raise(deletion), "outcome=stop_run").says(200)
		time.Sleep(time.Second)
		w.open(cho, running.link).lacks("was stopped", "this and the")
		w.post(cho, running, "outcome=approve&id="+stopped[0].id+"+"+stopped[1].id).says(207, "2 of 3 did not count", "only on its own page")
		w.open(cho, stopped[1].link).says(200, "was stopped").press("Approve: this and the 1 that is the same").says(200, "2 requests approved")
	})
}

func TestADoubleTapLeavesNoNoteForTheNextChoice(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		shown := w.open(ana, w.raise(refund).link)
		shown.press("Approve", "reason=OPS-7").says(202)
		shown.press("Approve", "reason=OPS-7").says(409, "is counted").lacks("OPS-7</textarea>")
		shown.press("Approve", "reason=OPS-8").says(409, "OPS-8")
	})
}
