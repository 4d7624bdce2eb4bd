package relay_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/policy"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

const teamRoutes = `
routes:
  - {name: money, match: {tool: refund}, to: [default], approvers: [ana@example.com, "group:dba"], quorum: 2, max_grant: 1h}
  - {name: sales, match: {tool: email}, to: [default], approvers: ["group:sales"]}
  - {name: own, match: {tool: deploy}, to: [default], approvers: [ana@example.com]}
  - {name: short, match: {tool: restart}, to: [default], approvers: [ana@example.com], max_grant: 10m}
  - {name: never, match: {tool: migrate}, to: [default], approvers: [ana@example.com], max_grant: 0}
  - {name: team, match: {agent: "*"}, to: [default], approvers: [ana@example.com, "group:dba"]}
`

var withTeams = setup{ownPage: true, gate: gatesim.Config{RequireInboundSecret: true, TokenLifetime: 3 * time.Hour}, policy: teamRoutes}

func inRun(tool, run string) gatesim.Ticket {
	ticket := calling(tool)
	ticket.Run = run
	return ticket
}

// pending raises an escalation that must be left to a person.
func (w *world) pending(ticket gatesim.Ticket) escalation {
	w.Helper()
	e := w.raise(ticket)
	if got := w.stored(e.ID); got.State != approval.Open || got.Decision != nil {
		w.Fatalf("%+v is %s with %+v, want it left to a person", ticket, got.State, got.Decision)
	}
	return e
}

// press is a named approver's ballot, without a link.
func (w *world) press(id string, p approval.Person, b relay.Ballot, want error) relay.View {
	w.Helper()
	b.Visit = relay.Visit{ID: id, Person: p}
	view, err := w.relay().Decide(w.Context(), b)
	if !errors.Is(err, want) {
		w.Fatalf("%s pressed %+v and got %v, want %v", p.Email, b, err, want)
	}
	return view
}

func granting(span approval.Span) relay.Ballot {
	return relay.Ballot{Outcome: approval.Approve, Grant: span}
}
func blocking(span approval.Span) relay.Ballot {
	return relay.Ballot{Outcome: approval.Deny, Block: span}
}

func (w *world) standing(p approval.Person, want int) []relay.StandingView {
	w.Helper()
	all := must(w.relay().Inbox(p, relay.InboxFilter{})).Standing
	if len(all) != want {
		w.Fatalf("%s sees %d grants and blocks, want %d: %+v", p.Email, len(all), want, all)
	}
	return all
}

func TestFortyRepeatsCostOneDecision(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		first, waiting := w.pending(calling("build")), w.pending(calling("build"))
		view := w.press(first.ID, ana, granting(approval.SpanQuarter), nil)
		if view.Made == nil || view.AlsoAnswered != 1 {
			w.Errorf("made %+v, and answered %d more", view.Made, view.AlsoAnswered)
		}
		w.heard(first, approval.Approve, ana.Email)
		w.heard(waiting, approval.Approve, "grant:"+ana.Email)
		for i := range 38 {
			if i == 20 {
				w.crash(time.Second)
			}
			w.heard(w.raised(calling("build"), http.StatusOK), approval.Approve, "grant:"+ana.Email)
		}
		if uses := w.standing(ben, 1)[0].Uses; uses != 39 {
			w.Errorf("%d uses", uses)
		}
		w.standing(outsider, 0)
		sleep(15 * time.Minute)
		w.pending(calling("build"))
		w.audited(first.ID, "received", "posted", "deciding "+ana.Email, "granted "+ana.Email, "decided "+ana.Email, "grant_ended")
	})
}

func TestAGrantEndsAfterAHundredUses(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.press(w.pending(calling("build")).ID, ana, granting(approval.SpanHour), nil)
		for range approval.MaxGrantUses {
			w.heard(w.raise(calling("build")), approval.Approve, "grant:"+ana.Email)
		}
		w.crash(0)
		w.pending(calling("build"))
	})
}

func TestAGrantNeverOutlastsMaxGrant(t *testing.T) {
	t.Parallel()
	for _, span := range []approval.Span{approval.SpanRun, approval.SpanQuarter, approval.SpanHour} {
		inWorld(t, withTeams, func(w *world) {
			w.press(w.pending(inRun("restart", "a")).ID, ana, granting(span), nil)
			w.crash(9 * time.Minute)
			w.heard(w.raise(inRun("restart", "a")), approval.Approve, "grant:"+ana.Email)
			w.crash(time.Minute)
			w.pending(inRun("restart", "a"))
		})
	}
}

func TestWhereNoGrantIsOfferedNoneIsAccepted(t *testing.T) {
	t.Parallel()
	with := func(preview string) gatesim.Ticket {
		ticket := calling("build")
		ticket.Preview = preview
		return ticket
	}
	inWorld(t, withTeams, func(w *world) {
		for name, ticket := range map[string]gatesim.Ticket{
			"max_grant 0": calling("migrate"), "cut": with("rm -rf …"), "masked": with("PGPASSWORD=Granite77Lake psql orders"),
			"the shared secret": with("echo " + secret), "long": with(strings.Repeat("ls; ", 2000)), "look-alike": with("curl ex\u0430mple.com"),
		} {
			e := w.pending(ticket)
			if view := must(w.relay().Review(w.Context(), relay.Visit{ID: e.ID, Person: ana})); len(view.May.Grants) > 0 || view.May.NoGrant == "" {
				w.Errorf("%s: offered %v, because %q", name, view.May.Grants, view.May.NoGrant)
			}
			w.press(e.ID, ana, granting(approval.SpanHour), relay.ErrNotOffered)
			w.isIn(e.ID, approval.Open)
		}
		e := w.pending(calling("build"))
		for _, b := range []relay.Ballot{
			granting(approval.SpanRun), granting("2h"), blocking(approval.SpanRun),
			{Outcome: approval.Deny, Grant: approval.SpanHour}, {Outcome: approval.Approve, Block: approval.SpanHour},
		} {
			w.press(e.ID, ana, b, relay.ErrNotOffered)
		}
	})
}

func TestALinkAloneMakesNoGrantOrBlock(t *testing.T) {
	t.Parallel()
	inWorld(t, onOwnPage, func(w *world) {
		w.raised(calling("build"), http.StatusOK)
		for _, b := range []relay.Ballot{granting(approval.SpanHour), blocking(approval.SpanHour)} {
			b.Visit = visit(w.only().Links[0], ana)
			if _, err := w.relay().Decide(w.Context(), b); !errors.Is(err, relay.ErrNotOffered) {
				w.Errorf("%+v got %v", b, err)
			}
		}
	})
}

func TestAQuorumMakesTheNarrowestGrant(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(inRun("refund", "a"))
		w.press(e.ID, ana, granting(approval.SpanHour), nil)
		w.pending(inRun("refund", "b"))
		w.press(e.ID, ben, granting(""), nil)
		w.standing(ana, 0)

		e = w.pending(inRun("refund", "a"))
		w.press(e.ID, ana, granting(approval.SpanRun), nil)
		w.crash(0)
		w.press(e.ID, ben, granting(approval.SpanQuarter), nil)
		w.heard(w.raise(inRun("refund", "a")), approval.Approve, "grant:ana@example.com, ben@example.com")
		w.pending(inRun("refund", "b"))
		sleep(15 * time.Minute)
		w.pending(inRun("refund", "a"))
	})
}

func TestAGrantBeginsOnlyWhenTheGuardHasTakenTheApproval(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.intercept(http.MethodPost, answering(http.StatusUnauthorized))
		w.press(e.ID, ana, granting(approval.SpanHour), relay.ErrNotTaken)
		w.loseGatesAnswers()
		w.press(e.ID, ana, granting(approval.SpanHour), nil)
		sleep(time.Minute)
		w.isIn(e.ID, approval.Decided)
		w.standing(ana, 0)
	})
}

func TestWhatBeatsOrEndsAGrant(t *testing.T) {
	t.Parallel()
	rule := func(decide string) string {
		return teamRoutes + "rules: [{name: r, match: {tool: build}, decide: " + decide + "}]"
	}
	for name, test := range map[string]struct {
		change func(w *world)
		by     string // who answers next, if anyone
		left   int    // grants and blocks
	}{
		"an ask rule": {func(w *world) { w.reload(rule("ask")) }, "", 1},
		"a deny rule": {func(w *world) { w.reload(rule("deny")) }, "rule:r", 1},
		"a block": {func(w *world) {
			w.press(w.pending(calling("other")).ID, ben, blocking(approval.SpanHour), nil)
		}, "block:" + ben.Email, 2},
		"other approvers": {func(w *world) {
			w.reload(withCy)
			w.reload(teamRoutes)
		}, "", 0},
		"a quorum": {func(w *world) {
			w.reload(strings.ReplaceAll(teamRoutes, `"group:dba"]}`, `"group:dba"], quorum: 2, max_grant: 1h}`))
		}, "", 0},
		"grants now off": {func(w *world) {
			w.reload(strings.ReplaceAll(teamRoutes, `"group:dba"]}`, `"group:dba"], max_grant: 0}`))
		}, "", 0},
		"any of its approvers": {func(w *world) {
			id := w.standing(ben, 1)[0].ID
			if _, err := w.relay().EndStanding(w.Context(), outsider, id); !errors.Is(err, relay.ErrNotFound) {
				w.Errorf("an outsider got %v", err)
			}
			must(w.relay().EndStanding(w.Context(), ben, id))
			w.crash(0)
		}, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, withTeams, func(w *world) {
				w.press(w.pending(calling("build")).ID, ana, granting(approval.SpanHour), nil)
				test.change(w)
				if w.standing(ana, test.left); test.by == "" {
					w.pending(calling("build"))
				} else {
					w.heard(w.raise(calling("build")), approval.Deny, test.by)
				}
			})
		})
	}
}

func TestAGrantAllowsAWardcellQuestionOnlyOnce(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.asked(question("first", "run", "a.example.com", "/x"))
		w.press("first", ana, relay.Ballot{Outcome: approval.Once, Grant: approval.SpanRun}, nil)
		w.asked(question("again", "run", "a.example.com", "/x"))
		w.asked(question("path", "run", "a.example.com", "/y"))
		w.asked(question("run", "other", "a.example.com", "/x"))
		if d := w.stored("again").Decision; d == nil || d.Outcome != approval.Once || d.Author() != "grant:"+ana.Email {
			w.Errorf("the repeat was answered %+v", d)
		}
		w.isIn("path", approval.Open)
		w.isIn("run", approval.Open)
	})
}

// TestAGrantAnswersNothingButTheApprovedCall makes a grant, and then asks about calls
// that differ from it in ways that joining, folding or masking fields could hide.
func TestAGrantAnswersNothingButTheApprovedCall(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		inWorld(t, withTeams, func(w *world) {
			w.wardcellConfig.MaxQuestions = 4000
			w.crash(0)
			random := rand.New(rand.NewPCG(seed, 1))
			span := []approval.Span{approval.SpanRun, approval.SpanHour}[seed%2]
			ask := func(id string, f []string) {
				if seed%4 < 2 {
					p := payloadFor(id, time.Hour)
					p.AgentID, p.ToolName, p.Preview, p.RunID = f[0], f[1], f[2], f[6]
					p.Findings = []gatesim.Finding{{RuleID: f[3], Action: f[4], Detail: f[5]}}
					w.intercept(http.MethodPost, answering(http.StatusOK))
					_, _ = w.submit(p)
					return
				}
				q := question(id, f[6], f[1]+".example.com", "/"+f[2])
				q.Agent, q.Network.Method, q.Network.Zone, q.Network.Port = f[0], f[3], f[4], len(f[5])
				_ = w.ask(w.Context(), q)
			}
			approved := []string{"agent", "build", "make all", "GET", "work", "detail", "run-1"}
			ask("approved", approved)
			w.press("approved", ana, relay.Ballot{Outcome: w.stored("approved").Outcomes[0], Grant: span}, nil)

			granted := 0
			for i := range 60 {
				fields, id := slices.Clone(approved), fmt.Sprint("call-", i)
				for range random.IntN(3) {
					a := random.IntN(len(fields))
					b := (a + 1) % len(fields)
					switch random.IntN(6) {
					case 0:
						fields[a] += []string{" ", "\n", "\x00", "\u200b", "s"}[random.IntN(5)]
					case 1:
						fields[a] = strings.ToUpper(fields[a]) + "X"
					case 2: // the same bytes, with the boundary moved
						fields[a], fields[b] = fields[a]+fields[b][:1], fields[b][1:]
					case 3:
						fields[a], fields[b] = fields[b], fields[a]+"_"
					case 4:
						fields[a] += " password=Granite77Lake"
					}
				}
				ask(id, fields)
				got := w.stored(id)
				if seed%4 >= 2 && len(fields[5]) == len(approved[5]) { // only its length is used, as the port
					fields[5] = approved[5]
				}
				same := slices.Equal(fields[:6], approved[:6]) && (span != approval.SpanRun || fields[6] == approved[6])
				byGrant := got.Decision != nil && got.Decision.Standing == approval.Grant
				if byGrant && !same || !byGrant && slices.Equal(fields, approved) {
					w.Errorf("seed %d, grant=%s: %q was answered %+v", seed, span, fields, got.Decision)
				}
				if byGrant {
					granted++
				}
			}
			if granted == 0 || granted == 60 {
				w.Errorf("seed %d: the grant answered %d of 60, so the test shows nothing", seed, granted)
			}
		})
	}
}

// withCy is teamRoutes with one more approver on the last route.
var withCy = strings.ReplaceAll(teamRoutes, `"group:dba"]}`, `"group:dba", cy@example.com]}`)

func TestAGrantMadeAfterAChangeOfApproversHoldsUnderTheNewOnes(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.reload(withCy)
		w.press(e.ID, ana, granting(approval.SpanHour), nil)
		w.heard(w.raise(calling("build")), approval.Approve, "grant:"+ana.Email)
	})
}

func TestNoGrantIsMadeOnARequestThatKeptAHigherQuorum(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("refund"))
		w.reload(strings.Replace(teamRoutes, "quorum: 2", "quorum: 1", 1))
		w.press(e.ID, ana, granting(approval.SpanHour), relay.ErrNotOffered)
	})
}

func TestAGrantAnswersNothingBetweenAReloadAndItsOwnEnd(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.press(w.pending(calling("build")).ID, ana, granting(approval.SpanHour), nil)
		w.policy.Store(must(policy.Parse("policy.yaml", []byte(withCy), w.environment)))
		w.pending(calling("build"))
	})
}

func TestNoGrantIsMadeOnACallThatAnEarlierReleaseStored(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		open := must(w.session.Load(w.Context(), time.Now())).Requests
		open[0].Call = approval.CallKey{}
		w.wrapStore = func(s journal.Store) journal.Store { return preloadedStore{s, open} }
		w.crash(0)
		w.press(e.ID, ana, granting(approval.SpanHour), relay.ErrNotOffered)
	})
}

func TestABlockEndsWhenItsAuthorIsNoLongerAnApprover(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.press(e.ID, ben, blocking(approval.SpanHour), nil)
		w.reload(strings.ReplaceAll(teamRoutes, "group:dba", "group:ops"))
		w.reload(teamRoutes)
		w.pending(calling("build"))
	})
}

func TestACallWithoutAPreviewGetsNoGrant(t *testing.T) {
	t.Parallel()
	for _, preview := range []string{"", " \n"} {
		inWorld(t, withTeams, func(w *world) {
			ticket := calling("build")
			ticket.Preview = preview
			e := w.pending(ticket)
			w.contains(must(w.relay().Review(w.Context(), relay.Visit{ID: e.ID, Person: ana})).May.NoGrant, "no preview")
			w.press(e.ID, ana, granting(approval.SpanHour), relay.ErrNotOffered)
		})
	}
}

func TestANewSealKeyEndsGrantsAndKeepsBlocks(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		rogue := calling("build")
		rogue.Agent = "rogue"
		w.press(w.pending(calling("build")).ID, ana, granting(approval.SpanHour), nil)
		w.press(w.pending(rogue).ID, ana, blocking(approval.SpanHour), nil)
		w.cfg.HashKey = []byte("a new key")
		w.crash(0)
		w.standing(ana, 1)
		w.heard(w.raise(rogue), approval.Deny, "block:"+ana.Email)
		w.pending(calling("build"))
	})
}
