package relay_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// ownedByBen has the agent of calling's tickets belong to Ben, who is in the group dba.
func ownedByBen(terms string) setup {
	return withPolicy("agents: {" + calling("").Agent + ": {owner: ben@example.com}}\n" + approvedBy(terms))
}

func TestAnOwnerCanRefuseButNotApprove(t *testing.T) {
	t.Parallel()
	for name, approvers := range map[string]string{
		"named": "[ana@example.com, ben@example.com]", "in a group": `["group:dba", ana@example.com]`, "not an approver": "[ana@example.com]",
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, ownedByBen("approvers: "+approvers), func(w *world) {
				e := w.pending(calling("build"))
				w.press(e.ID, ben, approving, relay.ErrOwnAgent)
				if effects := must(w.relay().DecideAll(w.Context(), ben, []string{e.ID}, approval.Approve, "")); !errors.Is(effects[0].Err, relay.ErrOwnAgent) {
					w.Errorf("from the inbox: %v", effects[0].Err)
				}
				w.press(e.ID, ben, relay.Ballot{Outcome: approval.Deny}, nil)
				w.heard(e, approval.Deny, ben.Email)
			})
		})
	}
}

func TestSomeoneWhoMayBeTheOwnerCannotApprove(t *testing.T) {
	t.Parallel()
	inWorld(t, ownedByBen(`approvers: ["group:dba"]`), func(w *world) {
		unverified := approval.Person{Subject: "oidc:7", Alias: "Ben@example.com", Groups: []string{"dba"}}
		w.press(w.pending(calling("build")).ID, unverified, approving, relay.ErrOwnAgent)
	})
}

func TestTheWordOwnerLetsPeopleAnswerTheirOwnAgents(t *testing.T) {
	t.Parallel()
	inWorld(t, ownedByBen("approvers: [owner]"), func(w *world) {
		e := w.pending(calling("build"))
		w.press(e.ID, ana, approving, relay.ErrNotFound)
		w.press(e.ID, ben, granting(approval.SpanHour), nil)
		w.crash(0)
		w.heard(w.raise(calling("build")), approval.Approve, "grant:"+ben.Email)
	})
}

func TestNoCardIsPostedThatNobodyCanApprove(t *testing.T) {
	t.Parallel()
	inWorld(t, ownedByBen("approvers: [owner]"), func(w *world) {
		stray := calling("build")
		stray.Agent = "without-an-owner"
		e := w.raised(stray, http.StatusFailedDependency)
		w.contains(e.WebhookBody, "too few people may approve")
		sleep(time.Minute)
		w.messages(0)
		w.isIn(e.ID, approval.Undelivered)
	})
}

func TestAnOwnerCannotLiftAnothersBlockOnTheirAgent(t *testing.T) {
	t.Parallel()
	inWorld(t, ownedByBen("approvers: [ana@example.com, ben@example.com]"), func(w *world) {
		w.press(w.pending(calling("build")).ID, ana, blocking(approval.SpanHour), nil)
		if _, err := w.relay().EndStanding(w.Context(), ben, w.standing(ana, 1)[0].ID); err == nil {
			w.Error("the owner lifted it")
		}
		w.heard(w.raise(calling("build")), approval.Deny, "block:"+ana.Email)
	})
}

func TestSomeoneWhoBecomesTheOwnerLosesTheirVoteAndTheirGrant(t *testing.T) {
	t.Parallel()
	const terms = `approvers: [ana@example.com, "group:dba", cy@example.com], quorum: 2, max_grant: 1h`
	eachWayToANewPolicy(t, approvedBy(terms), func(w *world, change func(string)) {
		granted, voted := w.pending(calling("deploy")), w.pending(calling("build"))
		w.press(granted.ID, ana, granting(approval.SpanHour), nil)
		w.press(granted.ID, ben, granting(approval.SpanHour), nil)
		w.press(voted.ID, ben, approving, nil)
		change(ownedByBen(terms).policy)
		w.standing(ana, 0)
		if got := w.press(voted.ID, ana, approving, nil); !got.Open() {
			w.Errorf("it is %s", got.State)
		}
	})
}

const (
	oncall     = "channels: {oncall: {slack: " + slackOther + "}}\n"
	escalating = "approvers: [ana@example.com], escalate: {after: 5m, to: [oncall], approvers: [ben@example.com]}"
)

func TestANewPolicysEscalationAddsNobodyBeforeItsTime(t *testing.T) {
	t.Parallel()
	for _, before := range []string{"approvers: [ana@example.com]", "approvers: [ana@example.com], escalate: {after: 1m, to: [oncall]}"} {
		inWorld(t, withPolicy(oncall+approvedBy(before)), func(w *world) {
			e := w.pending(calling("build"))
			w.reload(oncall + approvedBy(escalating))
			w.crash(2 * time.Minute)
			w.press(e.ID, ben, approving, relay.ErrNotFound)
		})
	}
}

func TestAnEscalationAddsApproversToThatRequestAlone(t *testing.T) {
	t.Parallel()
	inWorld(t, withPolicy(oncall+approvedBy(escalating)), func(w *world) {
		e := w.pending(calling("build"))
		w.press(e.ID, ben, approving, relay.ErrNotFound)
		sleep(4 * time.Minute)
		w.crash(2 * time.Minute)
		later := w.pending(calling("build"))
		w.inboxHas(ben, 1)
		w.press(later.ID, ben, approving, relay.ErrNotFound)
		w.press(e.ID, ben, approving, nil)
		w.heard(e, approval.Approve, ben.Email)
		w.isIn(later.ID, approval.Open)
	})
}

func TestAnEscalationsApproverAllowsNothingBeyondThatRequest(t *testing.T) {
	t.Parallel()
	inWorld(t, withPolicy(oncall+approvedBy(escalating)), func(w *world) {
		w.asked(question("early", "run", "a.example.com", "/docs"))
		sleep(6 * time.Minute)
		w.asked(question("later", "run", "a.example.com", "/faq"))
		sleep(time.Second)
		w.press("early", ben, relay.Ballot{Outcome: approval.Once, Grant: approval.SpanHour}, relay.ErrNotOffered)
		w.press("early", ben, relay.Ballot{Outcome: approval.AlwaysHost}, nil)
		w.isIn("later", approval.Open)
	})
}

func TestAnOwnerDoesNotMakeUpTheNumbers(t *testing.T) {
	t.Parallel()
	for _, terms := range []string{"approvers: [ben@example.com]", "approvers: [ana@example.com, ben@example.com], quorum: 2"} {
		inWorld(t, ownedByBen(terms), func(w *world) {
			w.contains(w.raised(calling("build"), http.StatusFailedDependency).WebhookBody, "too few people may approve")
		})
	}
}

func TestNorIsOnePostedWhenGateRefusesARulesApproval(t *testing.T) {
	t.Parallel()
	s := ownedByBen("approvers: [owner]")
	s.policy += "\nrules: [{name: builds, match: {tool: build, findings: '*'}, decide: approve, bypass: [team]}]"
	inWorld(t, s, func(w *world) {
		w.intercept(http.MethodPost, answering(http.StatusUnauthorized))
		stray := calling("build")
		stray.Agent = "without-an-owner"
		w.raised(stray, http.StatusFailedDependency)
		sleep(time.Minute)
		w.messages(0)
		if len(w.gateCalls.of(http.MethodPost)) == 0 {
			w.Error("the rule did not approve it")
		}
	})
}
