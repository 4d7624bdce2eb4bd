package review

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// tier sorts the requests of a batch by how far the visitor's choice got.
type tier int

// The tiers, in the order in which the page lists them.
const (
	missed    tier = iota // the choice did not count
	overruled             // it did, and somebody has refused since
	pending               // it did, and the guard has not been seen to take a decision
	done
)

// batchPage says how the requests of one press stand. With Confirm, the press is yet to be made.
type batchPage struct {
	Result
	Groups []batchGroup
	status int

	Confirm *button
	Action  string
	Note    noteField
}

// batchGroup is the requests of a batch that are the same call, and stand alike.
type batchGroup struct {
	Notice
	tier     tier
	Call     *summary // nil for an id that leads the visitor nowhere
	Count    int
	Requests []Link // each of them, unless they are done
}

// groupsOf folds effects by their call and by what judge says of each.
func groupsOf(effects []relay.Effect, judge func(*relay.Effect) (tier, Notice)) (groups []batchGroup) {
	type groupKey struct {
		notice Notice
		call   approval.Sameness
	}
	var calls summariser
	index := map[groupKey]int{}
	for i := range effects {
		e, r := &effects[i], &effects[i].Request
		tier, notice := judge(e)
		key := groupKey{notice, r.Sameness()}
		if _, known := index[key]; !known {
			group := batchGroup{Notice: notice, tier: tier}
			if r.State != "" {
				group.Call = new(calls.next(&r.Question))
			}
			index[key], groups = len(groups), append(groups, group)
		}
		group := &groups[index[key]]
		group.Count++
		if tier != done {
			group.Requests = append(group.Requests, requestLink(e))
		}
	}
	slices.SortStableFunc(groups, func(a, b batchGroup) int { return cmp.Compare(a.tier, b.tier) })
	return groups
}

// requestLink names a request by the start of its id.
func requestLink(e *relay.Effect) Link {
	to := Link{Label: fmt.Sprintf("%.10s", e.ID)}
	if e.Request.State != "" {
		to.URL = requestURL(e.ID, "")
	}
	return to
}

// confirmationOf asks whether to refuse some open requests.
func confirmationOf(open []relay.Effect, v visit, back place) batchPage {
	var ids []string
	var guards []*approval.Profile
	for _, e := range open {
		ids, guards = append(ids, e.ID), append(guards, e.Request.Profile())
	}
	action, effect := "Deny "+count(len(ids), "request"), "The runs go on."
	if v.form.Outcome == approval.StopRun {
		action, effect = "Stop the run, and refuse "+count(len(ids), "request"), "Whatever else it has open by then is refused too."
	}
	return batchPage{
		Result:  Result{Notice: warning(action+"?", "Nothing is decided yet. They are listed below.")},
		Groups:  groupsOf(open, func(*relay.Effect) (tier, Notice) { return done, Notice{Tone: Neutral} }),
		Confirm: new(pressButton(v.form.Outcome, idsField(ids), action, effect)), Action: back.URL(),
		Note: noteField{v.form.Reason, whoHears(guards...)},
	}
}

func batchPageOf(effects []relay.Effect, v visit) (page batchPage) {
	page.Groups = groupsOf(effects, v.judge)
	counts, others := map[tier]int{}, 0
	for _, group := range page.Groups {
		counts[group.tier] += group.Count
	}
	for _, e := range effects {
		if e.Yours.Fate == relay.Stands {
			others += e.Request.AlsoAnswered
		}
		if !e.Yours.ReasonKept {
			page.Typed = v.form.Reason
		}
	}
	page.Notice, page.status = batchHeadline(v.form.Outcome, counts, len(effects))
	unsent := func(e relay.Effect) bool { return !needsNoMoreSending(&e.Request) }
	if page.status == http.StatusAccepted && !slices.ContainsFunc(effects, unsent) {
		page.status = http.StatusOK
	}
	if others > 0 {
		page.Details = []Notice{{Neutral, "This also answered " + count(others, "other request"), "The choice covers them too, though they were not named."}}
	}
	return page
}

// batchHeadline sums up a press, in words and as an HTTP status.
func batchHeadline(outcome approval.Outcome, counts map[tier]int, all int) (Notice, int) {
	verb := "refused"
	if outcome.Allows() {
		verb = "approved"
	}
	var finished, run, unfinished string
	if counts[done] > 0 {
		finished = fmt.Sprintf("%s %s.", count(counts[done], "request"), verb)
	}
	if counts[pending] > 0 {
		unfinished = count(counts[pending], "request") + " counted, but not yet final."
	}
	if outcome == approval.StopRun && counts[done] > 0 {
		run = "The run is stopped."
	} else if outcome == approval.StopRun && counts[missed] == all {
		run = runNotStopped
	}
	status, rest := http.StatusMultiStatus, sentences(finished, run, unfinished)
	if counts[missed]+counts[overruled] == all {
		status = http.StatusConflict
	}
	switch {
	case counts[missed] == all:
		return warning("Your choice did not count", sentences(run, "The reasons are below.")), status
	case counts[missed] > 0:
		return warning(fmt.Sprintf("%s of %s did not count", number(counts[missed]), number(all)), rest), status
	case counts[overruled] > 0:
		return warning(fmt.Sprintf("Your approval was overruled for %s of %s", number(counts[overruled]), number(all)), rest), status
	case counts[pending] > 0:
		return Notice{Neutral, "Your choice is counted", rest}, http.StatusAccepted
	}
	return Notice{toneOf(outcome), count(all, "request") + " " + verb, run}, http.StatusOK
}

// judge words how one request of the visitor's batch stands.
func (v visit) judge(e *relay.Effect) (tier, Notice) {
	r, fate := &e.Request, e.Yours.Fate
	miss := func(why string) (tier, Notice) { return missed, warning("Did not count", why) }
	chosen := fate == relay.Stands || fate == relay.Agrees || fate == relay.Queued
	switch {
	case errors.Is(e.Err, relay.ErrUnavailable):
		return miss("Not open any more, and the relay cannot look up how it ended just now.")
	case r.State == "":
		return miss("Unknown, or not yours to decide.")
	case fate == relay.Counted:
		return pending, Notice{Neutral, "Your approval is counted", progressOf(r, v.Person) + " You can still refuse."}
	case fate == relay.Overruled:
		return overruled, warning("Overruled", "Your approval counted, but "+choiceBy(r.Profile(), r.Decision, v.Person)+" came after it, and a refusal wins.")
	case chosen && r.Ending() == approval.EndTaken:
		return done, Decided(r.Profile().Choice(r.Decision.Outcome), settledBy(e, v.Person))
	case chosen && r.Ending() == approval.EndResultUnknown:
		return pending, endingOf(r)
	case chosen && r.Open():
		return pending, sending(r, v.Person)
	case !r.Open() && author(r.Decision) != "":
		return miss("It has closed: " + endingOf(r).Title + ", by " + author(r.Decision) + ".")
	case !r.Open():
		return miss("It has closed: " + endingOf(r).Title + ".")
	case v.heldBack[e.ID] != "":
		return miss("Still open. " + v.heldBack[e.ID])
	case fate == relay.Lapsed:
		return missed, lapse(r)
	}
	return miss("Another decision was already on its way.")
}

// settledBy tells what is worth knowing of a request that ended as the visitor chose.
func settledBy(e *relay.Effect, visitor approval.Person) string {
	if e.Yours.Fate == relay.Agrees {
		return "This had already been decided as you chose, by " + author(e.Request.Decision) + "."
	}
	if e.Yours.Narrowed {
		return narrowing(&e.Request, e.Yours).Text
	}
	if met := clashes(&e.Request, e.Yours, visitor); len(met) > 0 {
		return met[0].Text
	}
	return ""
}
