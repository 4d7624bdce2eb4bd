package review

import (
	"fmt"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// row is the requests that are the same call, as the inbox shows them.
type row struct {
	summary
	Number int    // on the page, from 1
	URL    string // of its most urgent request
	IDs    string // of all that it shows, separated by spaces
	Count  int
	More   int // the same requests for which the page had no room
	Ticked bool

	Asker, Owner string
	RunLink      Link
	Runs         int // how many its requests come from, if more than one
	Deadline     deadline
	Status       string // of its votes or its decision
	Note         string
	Cautions     []string

	Waits      bool // for this person's answer
	Approvable bool // from the list
}

func rowOf(r *relay.Row, call summary, members []relay.Member, visitor approval.Person) row {
	shown := row{
		summary: call, URL: requestURL(r.ID, ""), IDs: strings.Join(idsOf(members), " "),
		Count: len(members), More: len(r.Members) - len(members),
		Asker: r.Profile().Asker, Owner: r.Route.Owner,
		Deadline: deadlineOf(&r.Question), Status: progressOf(&r.Request, visitor), Note: r.Note, Cautions: cautions(&r.Request), Waits: r.Waits,
	}
	if r.OwnAgent {
		shown.Status = sentences(whyOnlyRefusals, shown.Status)
	}
	shown.Approvable = r.Waits && shown.enoughToApprove(r)
	runs := map[string]bool{}
	for _, m := range members {
		runs[m.Run] = true
	}
	if len(runs) > 1 {
		shown.Runs = len(runs)
	} else if r.Run != "" {
		shown.RunLink = runLink(r.Agent, r.Run)
	}
	return shown
}

// enoughToApprove reports whether a row's summary shows all that a person needs in order to approve it.
func (s summary) enoughToApprove(r *relay.Row) bool {
	return len(s.Warnings) == 0 && len(cautions(&r.Request)) == 0
}

func approvableFromList(r *relay.Row) bool {
	return new(summariser).next(&r.Question).enoughToApprove(r)
}

// progressOf says how far an open request's votes or decision have come. It is empty if there is nothing to say.
func progressOf(r *approval.Request, visitor approval.Person) string {
	switch {
	case r.Decision != nil:
		return sending(r, visitor).Title + "."
	case r.Route.Quorum < 2:
		return ""
	case len(r.Votes) == 0:
		return fmt.Sprintf("Needs %d approvals; none yet.", r.Route.Quorum)
	}
	status := fmt.Sprintf("%d of %d approvals: %s.", len(r.Votes), r.Route.Quorum, approval.VoterNames(r.Votes))
	if r.HasVoteOf(visitor) {
		status += " Can still approve: " + strings.Join(otherApprovers(r, visitor), ", ") + "."
	}
	return status
}

func idsOf(members []relay.Member) []string {
	ids := make([]string, len(members))
	for i, m := range members {
		ids[i] = m.ID
	}
	return ids
}
