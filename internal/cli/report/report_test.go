package report_test

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/report"
	"gaterelay/internal/safetext"
	"gaterelay/internal/store/history"
)

var (
	update = flag.Bool("update", false, "rewrite the golden file")
	march  = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
)

const ana, ben = "ana@example.com", "ben@example.com"

// asked is an open request. Those with the same agent and preview are the same call.
func asked(route, agent, preview string) approval.Request {
	r := approval.Request{Subject: "refund", ReceivedAt: march, Route: &approval.Route{Name: route}}
	r.Source, r.Agent, r.Preview, r.State = approval.SourceGate, agent, preview, approval.Open
	r.Call = approval.HashKey("key").Call(&r.Question, r.Route)
	return r
}

func vote(by string, outcome approval.Outcome, after time.Duration, calls int) approval.Vote {
	return approval.Vote{By: by, Outcome: outcome, At: march.Add(after), Calls: calls}
}

func decided(r approval.Request, d approval.Decision) approval.Request {
	d.Result = approval.Taken
	r.State, r.Decision, r.ClosedAt = approval.Decided, &d, march.Add(7*time.Minute)
	return r
}

// chosen is a request that the last of the votes decided.
func chosen(r approval.Request, votes ...approval.Vote) approval.Request {
	r.Votes = votes[:len(votes)-1]
	last := votes[len(votes)-1]
	if !last.Outcome.Allows() {
		votes = []approval.Vote{last}
	}
	return decided(r, approval.Decision{Outcome: last.Outcome, Votes: votes})
}

func ended(r approval.Request, state approval.State, change func(*approval.Request)) approval.Request {
	r.State = state
	change(&r)
	return r
}

func written(t *testing.T, requests iter.Seq[approval.Request]) (text, page string) {
	t.Helper()
	rep, err := report.New(func(yield func(approval.Request, error) bool) {
		var seq int64
		for r := range requests {
			seq++
			r.Seq = seq
			yield(r, nil)
		}
	}, history.Period{}, march.AddDate(0, 1, 0))
	var asText, asPage strings.Builder
	if err == nil {
		err = errors.Join(rep.WriteText(&asText), rep.WriteHTML(&asPage))
	}
	if err != nil {
		t.Fatal(err)
	}
	return asText.String(), asPage.String()
}

func these(requests ...approval.Request) iter.Seq[approval.Request] { return slices.Values(requests) }

func wantLine(t *testing.T, text string, cells ...string) {
	t.Helper()
	for i := range cells {
		cells[i] = regexp.QuoteMeta(cells[i])
	}
	if !regexp.MustCompile(`(?m)^ *` + strings.Join(cells, ` +`) + `( |$)`).MatchString(text) {
		t.Errorf("no line starts with %q in:\n%.3000s", cells, text)
	}
}

func TestEveryKindOfAnswer(t *testing.T) {
	refund, large := asked("refunds", "billing", `{"customer":"M\u00fcller","amount":20}`), asked("large", "billing", `{"amount":9800}`)
	build := asked("builds", "laptop", "go test ./...") // its dots may be a cut, so it is the same as no other
	build.Source = "ask"
	byAna := []approval.Vote{vote(ana, approval.Approve, 0, 1)}
	text, _ := written(t, these(
		chosen(refund, vote(ana, approval.Approve, 10*time.Second, 3)),
		chosen(refund, vote(ana, approval.Approve, 20*time.Second, 3)),
		chosen(refund, vote(ana, approval.Approve, 30*time.Second, 3)),
		chosen(refund, vote(ben, approval.Deny, 2*time.Hour, 1)),
		chosen(refund, approval.Vote{Outcome: approval.Approve}), // as an older relay stored it
		decided(refund, approval.Decision{Outcome: approval.Approve, Rule: "small"}),
		decided(refund, approval.Decision{Outcome: approval.Approve, Standing: approval.Grant, Votes: byAna}),
		decided(refund, approval.Decision{Outcome: approval.Deny, Standing: approval.Block, Votes: []approval.Vote{vote(ben, approval.Deny, 0, 1)}}),
		ended(refund, approval.ClosedAtGate, func(*approval.Request) {}),
		chosen(large, vote(ana, approval.Approve, time.Minute, 1), vote(ben, approval.Approve, 5*time.Minute, 1)),
		chosen(large, vote(ana, approval.Approve, 2*time.Minute, 1), vote(ben, approval.Deny, 3*time.Minute, 1)),
		ended(large, approval.ClosedAtGate, func(r *approval.Request) {
			r.Unanswered, r.Votes = true, []approval.Vote{vote(ana, approval.Approve, 4*time.Minute, 1)}
		}),
		ended(build, approval.Expired, func(*approval.Request) {}),
		ended(build, approval.Withdrawn, func(*approval.Request) {}),
		build,
	))
	const golden = "testdata/report.golden"
	if *update {
		if err := os.WriteFile(golden, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), text); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestPercentilesAndShares(t *testing.T) {
	text, _ := written(t, func(yield func(approval.Request) bool) {
		for i := range 1000 {
			outcome := approval.Approve
			if i == 0 {
				outcome = approval.Deny
			}
			yield(chosen(asked("all", "billing", "x"), vote(ana, outcome, time.Duration(1000-i)*time.Second, 1+i/999)))
		}
	})
	wantLine(t, text, ana, "1,000", ">99%", "8m20s", "15m00s", "<1%", "2")
}

func TestACallIsARepeatIfItWasSeenWholeOnArrival(t *testing.T) {
	r := asked("builds", "laptop", "go test ./...")
	r.SeenWhole = true // its guard never cuts a call, which the stored request does not show
	text, _ := written(t, these(r, r))
	wantLine(t, text, "2", "0", "0", "laptop", "refund", "go test ./...")
}

func TestAnAgentsTextStaysText(t *testing.T) {
	const hostile = "</bdi><script>alert(1)</script><img src=//example.com>\x1b[2J\u202e\nforged"
	named := chosen(asked("r", hostile, "x"), vote(hostile, approval.Approve, time.Second, 1))
	calling := asked("r", "<svg onload=x>", `{"a":"\u003cscript\u003e"}`)
	calling.Subject = "<a href=x>"
	text, page := written(t, these(named, calling, calling))
	if safetext.Hidden(text) || strings.Contains(text, "\nforged") {
		t.Errorf("a terminal would obey this: %q", text)
	}
	if found := regexp.MustCompile(`<(script|img|a |link|svg on)|url\(|ZgotmplZ|\x1b|\x{202e}`).FindString(page); found != "" {
		t.Errorf("the page has %q", found)
	}
	for _, want := range []string{"&lt;script&gt;alert", "&#34;&lt;script&gt;&#34;", "&lt;a href=x&gt;", "<rect class=\"person\""} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestAnEmptyPeriodSaysSo(t *testing.T) {
	text, page := written(t, these())
	if want := "No request was received before 1 Apr 2026 09:00 UTC."; text != want+"\n" || !strings.Contains(page, want) {
		t.Errorf("got %s", text)
	}
}

func TestEndlessVarietyLosesNoRequestNorAFrequentCall(t *testing.T) {
	text, page := written(t, func(yield func(approval.Request) bool) {
		for i := range 60_000 {
			r := asked("all", fmt.Sprint("agent-", i), "x")
			if i%100 == 0 {
				r = asked("all", "regular", "y")
			}
			r.ReceivedAt = march.Add(-time.Duration(i) * time.Hour)
			yield(r)
		}
	})
	wantLine(t, text, "all", "60,000")
	wantLine(t, text, "(all others)", "54,401")
	wantLine(t, text, "600", "0", "0", "regular")
	wantLine(t, text, "There were too many different calls to count all,")
	if !strings.Contains(page, "by 28 days") {
		t.Error("seven years are not drawn in a few wide bars")
	}
}

func TestAFailedReadGivesNoReport(t *testing.T) {
	broken := errors.New("broken")
	_, err := report.New(func(yield func(approval.Request, error) bool) { yield(approval.Request{}, broken) }, history.Period{}, march)
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestWhatAnAlwaysCoversIsApprovedInBulk(t *testing.T) {
	pressed := chosen(asked("r", "box", "a"), vote(ana, approval.AlwaysHost, time.Second, 1))
	pressed.AlsoAnswered = 2
	covered := decided(asked("r", "box", "b"), approval.Decision{Outcome: approval.Once, Votes: pressed.Decision.Votes, CoveredBy: "pressed"})
	text, _ := written(t, these(pressed, covered, covered))
	wantLine(t, text, ana, "3", "100%", "1s", "1s", "100%", "3")
	wantLine(t, text, "100% of their approvals were given in bulk,")
}

func TestACallThatRanInSpiteOfARefusalIsCounted(t *testing.T) {
	open := asked("r", "laptop", "a")
	ran := func(r approval.Request) approval.Request {
		r.Terminal = approval.RanAtTerminal
		return r
	}
	refused := chosen(open, vote(ana, approval.Deny, time.Second, 1))
	open.State = approval.Withdrawn
	text, _ := written(t, these(ran(refused), refused, ran(open), ran(open)))
	wantLine(t, text, "1 ran in spite of a refusal,")
	wantLine(t, text, "2 had an outcome that is unknown,")
}
