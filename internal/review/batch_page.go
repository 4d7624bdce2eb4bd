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

// fate is how one request of a batch fared.
type fate int

// The fates, in the order in which the page lists them.
const (
	missed  fate = iota // the choice did not count
	pending             // it counted, and the guard has not yet taken a decision
	done
)

// batchPage says what one press did to each of its requests.
type batchPage struct {
	Result
	Groups []batchGroup
	status int
}

// batchGroup is the requests of a batch that are the same call, and fared alike.
type batchGroup struct {
	Notice
	fate     fate
	Call     *summary // nil for an id that leads the visitor nowhere
	Count    int
	Requests []Link // each of them, unless they are done
}

func batchPageOf(effects []relay.Effect, v visit) batchPage {
	type groupKey struct {
		notice Notice
		call   approval.CallKey
		alone  int64 // the Seq of a request whose call is not known, which shares no group
	}
	var (
		page   = batchPage{Result: Result{Visitor: v.account}}
		index  = map[groupKey]int{}
		counts = map[fate]int{}
		others int
	)
	for i := range effects {
		e, r := &effects[i], &effects[i].Request
		fate, notice := fateOf(e, v.Person)
		key := groupKey{notice: notice, call: r.Call}
		if r.Call == (approval.CallKey{}) {
			key.alone = r.Seq
		}
		if _, known := index[key]; !known {
			group := batchGroup{Notice: notice, fate: fate}
			if r.Subject != "" {
				group.Call = new(summaryOf(&r.Question))
			}
			index[key], page.Groups = len(page.Groups), append(page.Groups, group)
		}
		group := &page.Groups[index[key]]
		group.Count++
		counts[fate]++
		if fate != done {
			group.Requests = append(group.Requests, requestLink(e))
		}
		if fate != missed {
			others += int(r.AlsoAnswered)
		}
		if fate == missed || !isRecorded(r, v.form.Reason) {
			page.Typed = v.form.Reason
		}
	}
	slices.SortStableFunc(page.Groups, func(a, b batchGroup) int { return cmp.Compare(a.fate, b.fate) })
	page.Notice, page.status = batchHeadline(v.form.Outcome, counts)
	if others > 0 {
		page.Details = []Notice{{Neutral, "This also answered " + count(others, "other request"), "The choice covers them too, though they were not named."}}
	}
	return page
}

// requestLink names a request by the start of its id.
func requestLink(e *relay.Effect) Link {
	to := Link{Label: fmt.Sprintf("%.10s", e.ID)}
	if e.Request.Subject != "" {
		to.URL = requestURL(e.ID, "")
	}
	return to
}

// batchHeadline sums up a press, in words and as an HTTP status.
func batchHeadline(outcome approval.Outcome, counts map[fate]int) (Notice, int) {
	verb := "refused"
	if outcome.Allows() {
		verb = "approved"
	}
	all := counts[done] + counts[pending] + counts[missed]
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
	switch {
	case counts[missed] == all:
		return warning("Your choice did not count", sentences(run, "The reasons are below.")), http.StatusConflict
	case counts[missed] > 0:
		return warning(fmt.Sprintf("%s of %s did not count", number(counts[missed]), number(all)), sentences(finished, run, unfinished)), http.StatusMultiStatus
	case counts[pending] > 0:
		return Notice{Neutral, "Your choice is counted", sentences(finished, run, unfinished)}, http.StatusAccepted
	}
	return Notice{toneOf(outcome), count(all, "request") + " " + verb, cmp.Or(run, "Nothing more is needed.")}, http.StatusOK
}

// fateOf says how one request of a batch fared, and words that for the page.
func fateOf(e *relay.Effect, visitor approval.Person) (fate, Notice) {
	r := &e.Request
	miss := func(why string) (fate, Notice) { return missed, warning("Did not count", why) }
	switch d := r.Decision; {
	case errors.Is(e.Err, relay.ErrUnavailable):
		return miss("Not open any more, and the relay cannot look up how it ended just now.")
	case e.Err != nil && r.Subject == "": // the engine leaves it out for someone who may not see the call
		return miss("Unknown, or not yours to decide.")
	case errors.Is(e.Err, errUnread):
		return miss("Still open. It can be approved only on its own page, which shows all of it.")
	case errors.Is(e.Err, relay.ErrOverruled):
		return miss(overruledNotice.Text)
	case e.Err == nil && isTaken(r):
		return done, Decided(r.Profile().Choice(d.Outcome), settledBy(r, visitor))
	case e.Err == nil && r.State != approval.Open && d != nil && d.Result == approval.Unknown:
		return pending, endingOf(r)
	case r.State != approval.Open:
		ending := endingOf(r).Title
		if author(d) != "" {
			ending += ", by " + author(d)
		}
		return miss("It had closed: " + ending + ".")
	case errors.Is(e.Err, relay.ErrNotTaken):
		return missed, notConfirmed(r)
	case errors.Is(e.Err, relay.ErrNotOffered):
		return miss("Still open. It does not offer that choice.")
	case errors.Is(e.Err, relay.ErrDeciding):
		return miss("Another decision was already on its way.")
	case d != nil:
		return pending, unconfirmed(r, visitor)[0]
	}
	// A vote that was cast before counts as much as one cast now.
	return pending, Notice{Neutral, "Your approval is counted", statusOf(r, visitor) + " You can still refuse."}
}

// settledBy tells what is worth knowing of a request that ended as the visitor chose.
func settledBy(r *approval.Request, visitor approval.Person) string {
	switch {
	case !r.Decision.MadeBy(visitor):
		return "This had already been decided as you chose, by " + author(r.Decision) + "."
	case r.Overruled != nil || r.Objection != nil:
		return consequences(r, visitor)[0].Text
	}
	return ""
}
