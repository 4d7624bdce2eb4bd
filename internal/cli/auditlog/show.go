package auditlog

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/callview"
	"gaterelay/internal/safetext"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/wording"
)

// Show prints the request with this id, or whose id starts this way, whole and with its
// timeline. If a guard used the id more than once, it prints each request, oldest first.
func Show(ctx context.Context, out io.Writer, db *store.DB, idOrPrefix string, now time.Time) error {
	requests, err := history.RequestsWithID(ctx, db, idOrPrefix)
	if err != nil {
		return err
	}
	slices.Reverse(requests)
	for i := range requests {
		var s sheet
		if i > 0 {
			s.WriteString("\nThe same id was used again, for another request.\n\n")
		}
		s.describe(&requests[i], now)
		s.WriteString("\n")
		if _, err := s.WriteTo(out); err != nil {
			return err
		}
		timeline := newPrinter(out, Table, timelineTable, nil)
		if err := timeline.Print(history.Events(ctx, db, history.Filter{Request: requests[i].Seq})); err != nil {
			return err
		}
	}
	return nil
}

// sheet is a list of labelled values. Only labels start at the margin, so nothing that
// an agent wrote can pass for one.
type sheet struct{ bytes.Buffer }

// field adds a line for each value that is not empty.
func (s *sheet) field(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			s.line(label, safetext.Flat(value))
			label = ""
		}
	}
}

// block adds text with its own line breaks, and a bar before each line.
func (s *sheet) block(label, text string) {
	for line := range strings.SplitSeq(safetext.Escape(text), "\n") {
		s.line(label, "| "+line)
		label = ""
	}
}

func (s *sheet) line(label, inert string) { fmt.Fprintf(s, "%-10s %s\n", label, inert) }

func (s *sheet) describe(r *approval.Request, now time.Time) {
	s.field("Request", r.ID)
	s.field("State", joinWith(": ", string(r.State), r.Cause))
	s.describeAnswers(r)
	s.field("Received", shortTime(r.ReceivedAt))
	if r.State == approval.Open {
		s.field("Deadline", shortTime(r.Deadline())+" ("+timeLeft(r, now)+")")
	} else {
		s.field("Closed", shortTime(r.ClosedAt)+" (after "+wording.Roughly(r.ClosedAt.Sub(r.ReceivedAt))+")")
	}

	s.WriteString("\n")
	s.field("Source", string(r.Source))
	s.field("Agent", r.Agent)
	s.field("Run", r.Run)
	if r.Network != nil {
		s.field("Zone", r.Network.Zone)
		s.field("Host", r.Subject)
	} else {
		s.field("Tool", r.Subject)
	}
	s.field("Findings", findingLines(r)...)
	s.describeCall(r)

	s.WriteString("\n")
	s.describeRoute(cmp.Or(r.Route, &approval.Route{}))
	s.field("Policy", cmp.Or(r.PolicyHash, "none recorded: there was no file, or an older relay took the request"))
	s.field("Note", r.Note)
}

// describeCall gives a JSON call field by field, and then as it was sent.
func (s *sheet) describeCall(r *approval.Request) {
	s.field("Directory", r.Directory)
	if r.Purpose != "" {
		s.field("Purpose", "the agent says: "+r.Purpose)
	}
	sent := preview(r)
	if sent == "" {
		s.field("Preview", "none was sent")
		return
	}
	if view := callview.Of(r.Tool, sent); view.Decoded {
		label := "Arguments"
		for _, f := range view.Fields {
			s.argument(label, f)
			label = ""
		}
	}
	s.block("Preview", sent)
}

// argument adds a field of a call. Any lines of its own have a bar, so none passes for a field.
func (s *sheet) argument(label string, f callview.Field) {
	name := cmp.Or(f.Name, "(no name)") + ":"
	if f.Form == callview.Inline {
		s.field(label, name+" "+f.Text)
		return
	}
	s.field(label, name)
	if f.Form == callview.Block {
		s.block("", f.Text)
	}
	for _, line := range f.Lines {
		s.block("", string(line.Op)+line.Text)
	}
}

func (s *sheet) describeAnswers(r *approval.Request) {
	s.decision("Decision", r.Decision)
	s.decision("Overruled", r.Overruled)
	s.decision("Objection", r.Objection)
	cast := r.Votes
	if d := r.Decision; len(cast) > 0 && d != nil && len(d.Votes) > len(cast) {
		cast = d.Votes // only these include the vote that completed the quorum
	}
	var votes []string
	for _, v := range cast {
		votes = append(votes, joinWith(": ", joinWith(", by ", string(v.Outcome), v.By), v.Note))
	}
	s.field("Votes", votes...)
	if made := r.Made; made != nil {
		terms := "a " + string(made.Kind)
		if made.RunOnly {
			terms += " for this run"
		}
		s.field("Made", terms+", by "+made.Author()+", until "+shortTime(made.Until)+" at the latest")
	}
}

// decision adds nothing for nil.
func (s *sheet) decision(label string, d *approval.Decision) {
	if d != nil {
		s.field(label, string(d.Outcome)+", by "+cmp.Or(d.Author(), "a person who did not sign in"), joinWith(": ", resultWords[d.Result], d.Cause))
		s.field("Reason", d.Reason)
	}
}

// resultWords qualify a decision that the guard has not been seen to take.
var resultWords = map[approval.Result]string{
	approval.Sending:  "it is being sent",
	approval.Recorded: "it is recorded, and not yet collected",
	approval.NotTaken: "it was not taken",
	approval.Unknown:  "whether it was taken is unknown",
}

func (s *sheet) describeRoute(route *approval.Route) {
	s.field("Route", route.Name)
	s.field("Channels", channels("", route.To), channels("if those fail, ", route.Fallback),
		channels("after "+wording.Roughly(route.EscalateAfter)+", ", route.EscalateTo))
	approvers := cmp.Or(strings.Join(route.Approvers, ", "), "none named")
	if route.Quorum > 1 {
		approvers += fmt.Sprintf(" (%d must approve)", route.Quorum)
	}
	s.field("Approvers", approvers)
	if len(route.EscalateApprovers) > 0 {
		s.field("", "once escalated, also "+strings.Join(route.EscalateApprovers, ", "))
	}
	s.field("Owner", route.Owner)
}

// channels is empty if there are no targets.
func channels(when string, targets []approval.Target) string {
	if len(targets) == 0 {
		return ""
	}
	return when + wording.Commas(targets)
}

// joinWith joins the parts that are not empty.
func joinWith(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
