package relay_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/policy"
	"gaterelay/relay"
)

// approvedBy is a policy with one route for every call.
func approvedBy(terms string) string {
	return `routes: [{name: team, match: {agent: "*"}, to: [default], ` + terms + `}]`
}

func withPolicy(file string) setup {
	s := withTeams
	s.policy = file
	return s
}

var approving = relay.Ballot{Outcome: approval.Approve}

// eachWayToANewPolicy runs a test for a reload, and for a start under another policy.
func eachWayToANewPolicy(t *testing.T, first string, test func(w *world, change func(file string))) {
	t.Run("reload", func(t *testing.T) {
		inWorld(t, withPolicy(first), func(w *world) { test(w, func(file string) { w.reload(file) }) })
	})
	t.Run("start", func(t *testing.T) {
		inWorld(t, withPolicy(first), func(w *world) {
			test(w, func(file string) {
				w.stop()
				w.load(file)
				w.start(nil)
			})
		})
	})
}

// load puts a policy in force, and does not tell the engine.
func (w *world) load(file string) {
	w.policy.Store(must(policy.Parse("policy.yaml", []byte(file), w.environment)))
}

func (w *world) inboxHas(p approval.Person, want int) {
	w.Helper()
	if got := must(w.relay().Inbox(p, relay.InboxFilter{})).Open; got != want {
		w.Errorf("%s has %d open, want %d", p.Email, got, want)
	}
}

func TestOpenRequestsTakeTheNewApprovers(t *testing.T) {
	t.Parallel()
	eachWayToANewPolicy(t, approvedBy("approvers: [ana@example.com]"), func(w *world, change func(string)) {
		e := w.pending(calling("build"))
		link := w.only().Links[0]
		change(approvedBy("approvers: [ben@example.com]"))
		w.inboxHas(ana, 0)
		w.inboxHas(ben, 1)
		w.press(e.ID, ana, approving, relay.ErrNotFound)
		w.choose(link, ana, approval.Approve, relay.ErrNotApprover)
		w.press(e.ID, ben, approving, nil)
		w.heard(e, approval.Approve, ben.Email)

		w.crash(0)
		if view, err := w.relay().Review(w.Context(), relay.Visit{ID: e.ID, Person: ben}); !errors.Is(err, relay.ErrClosed) || view.Tool != "build" {
			w.Errorf("the successor cannot look back on it: %v", err)
		}
	})
}

func TestARemovedPersonsVoteStopsCounting(t *testing.T) {
	t.Parallel()
	cho := approval.Person{Email: "cho@example.com"}
	for name, c := range map[string]struct {
		after string
		votes int
	}{
		"their group is removed": {`ana@example.com, cho@example.com`, 0},
		"somebody else is":       {`"group:dba", cho@example.com`, 1},
		"they are named instead": {`ben@example.com, cho@example.com`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			eachWayToANewPolicy(t, approvedBy(`approvers: [ana@example.com, "group:dba", cho@example.com], quorum: 2`), func(w *world, change func(string)) {
				e := w.pending(calling("build"))
				w.press(e.ID, ben, approving, nil)
				change(approvedBy("approvers: [" + c.after + "], quorum: 2"))
				sleep(time.Minute)
				w.shows(w.only(), 1, fmt.Sprint(c.votes, " of 2"))
				if got := w.press(e.ID, cho, approving, nil); got.Open() != (c.votes == 0) {
					w.Errorf("after one more approval it is %s", got.State)
				}
			})
		})
	}
}

func TestANewPolicyNeverMakesAnOpenRequestEasierToApprove(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]string{
		"a lower quorum": approvedBy(`approvers: [ana@example.com, "group:dba"]`),
		"no approvers":   "",
		"an approve rule": approvedBy(`approvers: [ana@example.com, "group:dba"]`) +
			"\nrules: [{name: builds, match: {tool: build, findings: '*'}, decide: approve}]",
	} {
		t.Run(name, func(t *testing.T) {
			eachWayToANewPolicy(t, approvedBy(`approvers: [ana@example.com, "group:dba"], quorum: 2`), func(w *world, change func(string)) {
				e := w.pending(calling("build"))
				link := w.only().Links[0]
				w.press(e.ID, ana, approving, nil)
				change(after)
				w.crash(time.Second)
				w.choose(link, outsider, approval.Approve, relay.ErrNotApprover)
				w.choose(link, approval.Person{}, approval.Approve, relay.ErrNotApprover)
				w.isIn(e.ID, approval.Open)
				w.press(e.ID, ben, approving, nil)
				w.heard(e, approval.Approve, ana.Email+", "+ben.Email)
			})
		})
	}
}

func TestANewRouteTakesTheOpenRequestsThatItMatches(t *testing.T) {
	t.Parallel()
	eachWayToANewPolicy(t, approvedBy("approvers: [ana@example.com]"), func(w *world, change func(string)) {
		e := w.pending(calling("refund"))
		change(teamRoutes)
		if got := w.press(e.ID, ana, approving, nil); !got.Open() || got.Route.Name != "money" {
			w.Errorf("it is %s on the route %s", got.State, got.Route.Name)
		}
	})
}

const noBuilds = teamRoutes + "rules: [{name: no-builds, match: {tool: build}, decide: deny}]"

func TestANewRuleHoldsBeforeTheEngineHasCaughtUp(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		one, several := w.pending(calling("build")), w.pending(calling("build"))
		w.load(noBuilds)
		if _, err := w.relay().Decide(w.Context(), relay.Ballot{Visit: relay.Visit{ID: one.ID, Person: ana}, Outcome: approval.Approve}); err == nil {
			w.Error("the approval counted")
		}
		if effects := must(w.relay().DecideAll(w.Context(), ana, []string{several.ID}, approval.Approve, "")); effects[0].Err == nil {
			w.Error("the approval from the inbox counted")
		}
		sleep(time.Second)
		w.heard(one, approval.Deny, "rule:no-builds")
		w.heard(several, approval.Deny, "rule:no-builds")
	})
}

func TestARemovedApproversInboxIsEmptyBeforeTheEngineHasCaughtUp(t *testing.T) {
	t.Parallel()
	inWorld(t, withPolicy(approvedBy("approvers: [ana@example.com]")), func(w *world) {
		w.pending(calling("build"))
		w.load(approvedBy("approvers: [ben@example.com]"))
		w.inboxHas(ana, 0)
	})
}

// slowPolicy takes a second and a half to plan a call of the tool "build".
type slowPolicy struct{ relay.Policy }

func (p slowPolicy) PlanAt(q *approval.Question, at time.Time) approval.Plan {
	if q.Tool == "build" {
		time.Sleep(1500 * time.Millisecond)
	}
	return p.Policy.PlanAt(q, at)
}

func (w *world) restartWithSlowRules() {
	w.cfg.Policy = func() relay.Policy { return slowPolicy{w.policy.Load()} }
	w.crash(0)
}

// Fake time stands still while a goroutine waits for the lock, so a rule that ran under it would hang these.
func TestSlowRulesHoldUpNeitherAStartNorAnotherWebhook(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		for range 5 {
			w.pending(calling("build"))
		}
		began := time.Now()
		w.restartWithSlowRules()
		w.pending(calling("email"))
		if took := time.Since(began); took > relay.DeliveryBudget {
			w.Errorf("a start and a webhook took %s", took)
		}
	})
}

func TestApprovalsThatAStartResendsArePlannedInTurn(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		var ids []string
		for range 8 {
			ids = append(ids, w.pending(calling("build")).ID)
		}
		w.intercept(http.MethodPost, answering(http.StatusBadGateway))
		must(w.relay().DecideAll(w.Context(), ana, ids, approval.Approve, ""))
		w.atGate.Store(nil)
		w.restartWithSlowRules()
		sleep(2 * time.Second)
		if waiting := w.gate.Pending(); waiting < len(ids)-2 { // one plan for a resend, and one for the start's own pass
			w.Errorf("%d were planned at once", len(ids)-waiting)
		}
		sleep(time.Minute)
		if waiting := w.gate.Pending(); waiting > 0 {
			w.Errorf("%d were never sent", waiting)
		}
	})
}

func TestAReloadDuringASlowPlanHoldsUpNobodyAndStillApplies(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.restartWithSlowRules()
		slow := make(chan escalation, 1)
		go func() {
			slow <- w.raise(calling("build"))
		}()
		sleep(time.Second)
		w.reload(noBuilds)
		sleep(time.Second)
		if e := w.pending(calling("email")); e.took > time.Second {
			w.Errorf("another webhook took %s", e.took)
		}
		w.heard(<-slow, approval.Deny, "rule:no-builds")
	})
}

func TestAnApprovalIsNotResentOnceItsGroundsHaveGone(t *testing.T) {
	t.Parallel()
	const builds = teamRoutes + "rules: [{name: builds, match: {tool: build, findings: '*'}, decide: approve, bypass: team}]"
	granted := func(w *world) { w.press(w.pending(calling("build")).ID, ana, granting(approval.SpanHour), nil) }
	for name, c := range map[string]struct {
		before, meanwhile func(w *world)
		byHand            bool
	}{
		"the grant is ended":    {before: granted, meanwhile: func(w *world) { must(w.relay().EndStanding(w.Context(), ben, w.standing(ben, 1)[0].ID)) }},
		"a new rule asks":       {before: granted, meanwhile: func(w *world) { w.load(teamRoutes + "rules: [{name: r, match: {tool: build}, decide: ask}]") }},
		"the rule is removed":   {before: func(w *world) { w.reload(builds) }, meanwhile: func(w *world) { w.load(teamRoutes) }},
		"its author is removed": {before: func(*world) {}, meanwhile: func(w *world) { w.load(approvedBy("approvers: [ben@example.com]")) }, byHand: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, withTeams, func(w *world) {
				c.before(w)
				w.intercept(http.MethodPost, answering(http.StatusBadGateway))
				e := w.raise(calling("build"))
				if c.byHand {
					w.press(e.ID, ana, approving, nil)
				}
				sent := len(w.gateCalls.of(http.MethodPost))
				if w.stored(e.ID).Decision == nil {
					w.Fatal("no approval is being sent")
				}
				c.meanwhile(w)
				w.atGate.Store(nil)
				sleep(time.Minute)
				if got := w.stored(e.ID); len(w.gateCalls.of(http.MethodPost)) != sent || !got.Open() || got.Decision != nil {
					w.Fatalf("it was sent again, and is %s with %+v", got.State, got.Decision)
				}
				w.press(e.ID, ben, approving, nil)
				w.heard(e, approval.Approve, ben.Email)
			})
		})
	}
}

func TestAReloadThatRaisesTheQuorumTakesBackAnUncollectedApproval(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.approveWhileThePluginIsAway()
		w.reload(approvedBy("approvers: [ana@example.com, ben@example.com], quorum: 2"))
		sleep(5 * time.Second)
		w.shows(w.only(), 1, "no longer being sent", "0 of 2")
	})
}

func TestNoGrantIsMadeUnderAPolicyThatIsNoLongerInForce(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.intercept(http.MethodPost, func(rw http.ResponseWriter, r *http.Request) {
			w.load(noBuilds) // too late to hold the approval back
			w.gate.ServeHTTP(rw, r)
		})
		w.press(e.ID, ana, granting(approval.SpanHour), nil)
		w.standing(ana, 0)
	})
}

func TestAnAlwaysCoversNothingThatTheNewPolicyHasYetToSee(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.asked(question("docs", "run", "a.example.com", "/docs"))
		w.asked(question("wipe", "run", "a.example.com", "/admin/wipe"))
		w.load(teamRoutes + "rules: [{name: admin, match: {path: '/admin/**'}, decide: deny}]")
		w.press("docs", ana, relay.Ballot{Outcome: approval.AlwaysHost}, nil)
		w.isIn("wipe", approval.Open)
	})
}

func TestAGrantForARunEndsWithItsStop(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		for _, run := range []string{"stopped", "other"} {
			w.press(w.pending(inRun("build", run)).ID, ana, granting(approval.SpanRun), nil)
		}
		w.press(w.pending(inRun("deploy", "stopped")).ID, ana, relay.Ballot{Outcome: approval.StopRun}, nil)
		late := w.pending(inRun("build", "stopped"))
		w.press(late.ID, ana, granting(approval.SpanRun), relay.ErrNotOffered)
		w.crash(0)
		w.pending(inRun("build", "stopped"))
		w.heard(w.raise(inRun("build", "other")), approval.Approve, "grant:"+ana.Email)
	})
}

func TestAChangedPolicyIsAuditedOnce(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		first := w.policy.Load().Hash()
		w.crash(0)
		w.reload(teamRoutes)
		w.reload(noBuilds)
		w.crash(0)
		if got, want := w.details(approval.EventPolicyLoaded), []string{first, w.policy.Load().Hash()}; !slices.Equal(got, want) {
			w.Errorf("the log has %q, want %q", got, want)
		}
	})
}

func TestAnAgentCannotSaveAGrantForLater(t *testing.T) {
	atDoor(t, "", func(d doorWorld) {
		d.press(d.open(bash("1", "make deploy")), ana, granting(approval.SpanQuarter), nil)
		sleep(12 * time.Hour)
		d.answered(ask.Answer{ID: "1", State: ask.Approved, By: ana.Email})(d.laptop.Wait(d.Context(), "1"))
		d.standing(ana, 0)
	})
}
