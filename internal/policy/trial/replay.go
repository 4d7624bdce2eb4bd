package trial

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/safetext"
)

// Replay runs a policy over stored requests and compares it with what happened.
// It keeps no request, so a history of any length fits in memory. Stored text is
// masked, so for a request that held a credential the answer may not be the true one;
// the totals say how many there were.
type Replay struct {
	policy *policy.Policy
	out    io.Writer
	caps   approval.Caps
	Totals
}

// Totals counts what a Replay has seen.
type Totals struct {
	Requests int
	Approved int // a rule would approve
	Refused  int // a rule would deny or stop the run
	Saved    int // a rule would decide, and people were asked then
	Differ   int // the policy disagrees with a known outcome
	Unknown  int // a rule would decide, and there is no known outcome to compare with
	Shadowed int // a shadow rule would be recorded
	Masked   int // the rules saw masked text
}

// NewReplay returns a Replay that writes each difference to out as it finds it.
func NewReplay(p *policy.Policy, out io.Writer) *Replay {
	return &Replay{policy: p, out: out, caps: approval.Caps{}}
}

// Add replays one request. Requests must come in order of arrival, for the
// sake of the caps. The only error is the writer's.
func (r *Replay) Add(req approval.Request) error {
	r.Requests++
	plan := r.policy.PlanAt(&req.Question, req.ReceivedAt)
	if len(plan.Shadows) > 0 {
		r.Shadowed++
	}
	if wasMasked(&req.Question) {
		r.Masked++
	}
	verdict, decides := r.caps.Choose(plan.Verdicts, req.ReceivedAt)
	// An answer counts even if it never reached the guard: it still shows what its author wanted.
	was, known := req.Decision, req.Decision != nil

	if !decides {
		// A block would answer again, and so would a grant unless the policy now forbids it.
		if known && (was.Rule != "" || was.Standing == approval.Grant && plan.NoGrant != "") {
			return r.differ(&req, "ask a person")
		}
		return nil
	}
	if verdict.Outcome.Allows() {
		r.Approved++
	} else {
		r.Refused++
	}
	if was == nil || !was.Automatic() {
		r.Saved++
	}
	switch would := policy.VerdictFor(verdict.Outcome); {
	case !known:
		r.Unknown++
	case would != policy.VerdictFor(was.Outcome):
		return r.differ(&req, would+" by rule:"+verdict.Rule)
	}
	return nil
}

func (r *Replay) differ(req *approval.Request, would string) error {
	r.Differ++
	if wasMasked(&req.Question) {
		would += " (judged on masked text)"
	}
	_, err := fmt.Fprintf(r.out, "%s  %s  %s: was %s by %s, would %s\n", req.ReceivedAt.UTC().Format(time.RFC3339), safetext.Flat(req.ID),
		safetext.Flat(subjectOf(&req.Question)), req.Decision.Outcome, safetext.Flat(cmp.Or(req.Decision.Author(), "a person")), would)
	return err
}

// WriteSummary writes the totals, after the differences.
func (r *Replay) WriteSummary() error {
	gap := ""
	if r.Differ > 0 {
		gap = "\n"
	}
	_, err := fmt.Fprintf(r.out, `%srequests:         %d
would decide:     %d (%d approved, %d refused)
questions saved:  %d
differences:      %d
unknown outcomes: %d (would be decided, with nothing to compare)
shadow matches:   %d
masked requests:  %d (judged on masked text, so a pattern for the secret did not match)
`, gap, r.Requests, r.Approved+r.Refused, r.Approved, r.Refused, r.Saved, r.Differ, r.Unknown, r.Shadowed, r.Masked)
	return err
}
