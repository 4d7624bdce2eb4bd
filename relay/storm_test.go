package relay_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/policy"
	"gaterelay/internal/store/history"
	"gaterelay/relay"
)

var stormSeeds = flag.Int("storms", 4, "how many seeds TestPromisesHoldInAStorm tries")

// stormPolicies are what a storm reloads. Only the rule "halt" refuses, and only "reads" approves.
var stormPolicies = []string{
	teamRoutes,
	teamRoutes + "rules: [{name: halt, match: {run: r1}, decide: deny}]",
	teamRoutes + "rules: [{name: reads, match: {tool: read, findings: [new-host]}, decide: approve, bypass: [team]}]",
	strings.ReplaceAll(teamRoutes, `ana@example.com, "group:dba"`, `"group:sales", "group:dba"`),
}

// TestPromisesHoldInAStorm overlaps questions, presses, reloads, crashes, a slow disk and a
// faulty Gate. It then checks what the agents heard against what people pressed, and the
// audit log against itself. A seed fixes the actions, though not the order within an instant.
func TestPromisesHoldInAStorm(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*stormSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inWorld(t, setup{ownPage: true, gate: gatesim.Config{RequireInboundSecret: true}, policy: teamRoutes}, func(w *world) {
				s := &storm{world: w, random: rand.New(rand.NewPCG(seed, 0)), calls: map[string]*stormCall{}, lastApproval: map[string]time.Time{}}
				s.run()
				s.checkAnswers()
				s.checkAuditLog()
			})
		})
	}
}

// storm is one run of random actions, and its own record of them.
type storm struct {
	*world
	random  *rand.Rand // for the test's own goroutine only
	actions sync.WaitGroup
	halting bool // the rule "halt" is in force

	mu           sync.Mutex
	calls        map[string]*stormCall
	ids          []string
	lastApproval map[string]time.Time // when one last arrived at Gate
}

// stormCall is one question, and what people did about it.
type stormCall struct {
	call     gatesim.Ticket     // for wardcell, the Tool is the host
	atGate   *gatesim.Approval  // nil for wardcell
	ballots  []relay.Ballot     // of those whom the policy named when they pressed
	reported []approval.Outcome // what people were told had been taken
}

func pick[T any](s *storm, options ...T) T { return options[s.random.IntN(len(options))] }

func (s *storm) run() {
	issue := s.cfg.IssueLink
	s.cfg.IssueLink = func(id string) (string, approval.TokenDigest) {
		time.Sleep(20 * time.Millisecond) // between a request's plan and its admission
		return issue(id)
	}
	s.wardcellConfig.MaxQuestions = 256
	s.crash(0)
	s.breakGate()
	for range 200 {
		pick(s, s.escalate, s.escalate, s.escalate, s.escalate, s.connect, s.pressOne, s.pressOne, s.pressOne, s.pressOne, s.pressMany, s.disturb)()
		if sleep(pick(s, 0, 0, 5*time.Millisecond, 300*time.Millisecond, 2*time.Second)); s.halting {
			s.checkHalted()
		}
	}
	s.atGate.Store(nil)
	sleep(time.Hour + time.Minute)
	s.actions.Wait()
}

func (s *storm) disturb() {
	switch s.random.IntN(9) {
	case 0, 1:
		file := pick(s, stormPolicies...)
		s.halting = strings.Contains(file, "halt")
		s.policy.Store(must(policy.Parse("policy.yaml", []byte(file), s.environment)))
		must(s.relay().ApplyPolicy(s.Context()))
	case 2:
		s.crash(pick(s, 0, time.Second, time.Minute))
	case 3:
		s.stop()
		s.start(nil)
	case 4:
		s.store.stall.Store(int64(pick(s, time.Second, 5*time.Second)))
	case 5:
		p := pick(s, ana, ben)
		if all := must(s.relay().Inbox(p, relay.InboxFilter{})).Standing; len(all) > 0 {
			_, _ = s.relay().EndStanding(s.Context(), p, pick(s, all...).ID) // it may run out first
		}
	case 6:
		sleep(pick(s, time.Minute, 16*time.Minute))
	default:
		s.breakGate()
	}
}

// breakGate changes how late Gate is, and whether it takes a decision and admits to it.
func (s *storm) breakGate() {
	delay, takes, admits := pick(s, 0, 0, time.Second, 4*time.Second), pick(s, true, true, false), pick(s, true, true, false)
	s.intercept(http.MethodPost, func(rw http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("outcome") == string(approval.Approve) {
			s.mu.Lock()
			s.lastApproval[path.Base(r.URL.Path)] = time.Now()
			s.mu.Unlock()
		}
		switch time.Sleep(delay); {
		case takes && admits:
			s.gate.ServeHTTP(rw, reread(r))
			return
		case takes:
			s.gate.ServeHTTP(httptest.NewRecorder(), reread(r))
		}
		rw.WriteHeader(http.StatusBadGateway)
	})
}

func (s *storm) remember(id string, c *stormCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[id], s.ids = c, append(s.ids, id)
}

func (s *storm) escalate() {
	ticket := inRun(pick(s, "build", "build", "build", "build", "refund", "refund", "read", "email"), pick(s, "r1", "r2", "r3"))
	ticket.Agent, ticket.Preview = pick(s, "alpha", "alpha", "beta"), pick(s, "make all", "make all", "make all", "make all ")
	s.actions.Go(func() {
		e := s.raise(ticket)
		s.remember(e.ID, &stormCall{call: ticket, atGate: e.Approval})
	})
}

func (s *storm) connect() {
	q := question(fmt.Sprint("q", s.random.Int64()), pick(s, "r1", "r2"), pick(s, "a.example.com", "b.example.com"), "/")
	q.ExpiresAt = time.Now().Add(10 * time.Minute)
	s.remember(q.ID, &stormCall{call: gatesim.Ticket{Agent: q.Agent, Run: q.Run, Tool: q.Network.Host}})
	engine, guard := s.relay(), s.wardcell
	s.actions.Go(func() {
		_, _ = engine.Submit(s.Context(), relay.Submission{Question: q, ReceivedAt: time.Now()})
		_, _ = guard.Await(s.Context(), q.ID)
	})
}

// aim picks some of the latest requests, and notes the ballot against each.
func (s *storm) aim(b relay.Ballot, n int) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range min(n, len(s.ids)) {
		id := pick(s, s.ids[max(len(s.ids)-5, 0):]...)
		ids = append(ids, id)
		c := s.calls[id]
		q := approval.Question{Source: approval.SourceGate, Agent: c.call.Agent, Tool: c.call.Tool}
		if s.policy.Load().PlanAt(&q, time.Now()).Route.Names(b.Person) {
			c.ballots = append(c.ballots, b)
		}
	}
	return ids
}

func (s *storm) pressOne() {
	b := relay.Ballot{Visit: relay.Visit{Person: pick(s, ana, ana, ben, ben, outsider)}}
	if b.Outcome = pick(s, approval.Approve, approval.Approve, approval.Approve, approval.Approve, approval.Approve, approval.Once, approval.Deny, approval.StopRun); b.Outcome.Allows() {
		b.Grant = pick(s, "", approval.SpanRun, approval.SpanRun, approval.SpanQuarter, approval.SpanHour)
	} else if s.random.IntN(8) == 0 {
		b.Block = approval.SpanQuarter
	}
	for _, b.ID = range s.aim(b, 1) {
		s.inBackground(b.Person, func(engine *relay.Relay) []relay.Effect {
			view, err := engine.Decide(s.Context(), b)
			return []relay.Effect{{ID: b.ID, Request: view.Request, Err: err}}
		})
	}
}

func (s *storm) pressMany() {
	b := relay.Ballot{Visit: relay.Visit{Person: pick(s, ana, ben, outsider)}, Outcome: pick(s, approval.Approve, approval.Approve, approval.Deny, approval.StopRun)}
	ids := s.aim(b, 4)
	s.inBackground(b.Person, func(engine *relay.Relay) []relay.Effect {
		effects, _ := engine.DecideAll(s.Context(), b.Person, ids, b.Outcome, "")
		return effects
	})
}

// inBackground presses, and checks what the person is told and how soon.
func (s *storm) inBackground(p approval.Person, press func(*relay.Relay) []relay.Effect) {
	engine, pressedUnder := s.relay(), s.policy.Load()
	s.actions.Go(func() {
		watchdog := time.AfterFunc(time.Minute, func() { panic("a press has had no answer for a minute") })
		effects := press(engine)
		watchdog.Stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, effect := range effects {
			r := effect.Request
			if r.Route != nil && !r.Route.Names(p) && s.policy.Load() == pressedUnder {
				s.Errorf("%s reached %s without a link: %v", p.Email, effect.ID, effect.Err)
			}
			if r.State == approval.Decided && r.Decision.Result == approval.Taken {
				s.calls[effect.ID].reported = append(s.calls[effect.ID].reported, r.Decision.Outcome)
			}
		}
	})
}

// checkHalted requires that no request which the rule "halt" matches is left to be approved.
func (s *storm) checkHalted() {
	for _, p := range []approval.Person{ana, ben, outsider} {
		for _, row := range must(s.relay().Inbox(p, relay.InboxFilter{Run: "r1"})).Rows {
			if row.Objection == nil && (row.Decision == nil || row.Decision.Outcome.Allows()) {
				s.halting = false // once is enough
				s.Errorf("%s is open under a rule that denies it, with %+v", row.ID, row.Decision)
			}
		}
	}
}

// checkAnswers requires that every request ended, and that what its agent heard is what the
// relay recorded and reported, and had the authority that it claims.
func (s *storm) checkAnswers() {
	for id, c := range s.calls {
		r, err := history.Request(s.Context(), s.db, id)
		var heard approval.Outcome
		var by string
		if c.atGate != nil {
			if verdict, _ := c.atGate.Wait(context.Background()); verdict.Answered {
				heard, by = verdict.Outcome, verdict.DecidedBy
			}
		} else if r.State == approval.Decided {
			heard, by = r.Decision.Outcome, r.Decision.Author()
		}
		switch {
		case r.State == approval.Open:
			s.Errorf("%s is still open", id)
		case c.atGate != nil && c.atGate.WebhookStatus/100 != 2:
			// After a failed webhook Gate denies the call, whatever it has taken meanwhile.
		case slices.ContainsFunc(c.reported, func(o approval.Outcome) bool { return o != heard }):
			s.Errorf("%s: people were told %q, and the agent heard %q", id, c.reported, heard)
		case err != nil && c.atGate != nil:
			s.Errorf("%s was acknowledged, and is not stored: %v", id, err)
		case r.State == approval.Decided && r.Decision.Result == approval.Taken && r.Decision.Outcome != heard:
			s.Errorf("%s is recorded as %s, and the agent heard %q", id, r.Decision.Outcome, heard)
		case heard.Allows() && !s.authorised(c, r.Route, by):
			s.Errorf("%s (%+v) was approved by %q after %+v", id, c.call, by, c.ballots)
		}
	}
}

// authorised reports whether the route's quorum pressed for what an approval's author claims.
func (s *storm) authorised(c *stormCall, route *approval.Route, by string) bool {
	if by == "rule:reads" {
		return c.call.Tool == "read"
	}
	people, byGrant := strings.CutPrefix(by, "grant:")
	approvedBy := func(origin *stormCall) bool {
		names := slices.Compact(slices.Sorted(strings.SplitSeq(people, ", ")))
		return len(names) >= route.Quorum && !slices.ContainsFunc(names, func(name string) bool {
			return !slices.ContainsFunc(origin.ballots, func(b relay.Ballot) bool {
				reaches := !byGrant || b.Grant != "" && (b.Grant != approval.SpanRun || origin.call.Run == c.call.Run)
				return b.Person.Email == name && b.Outcome.Allows() && reaches
			})
		})
	}
	if !byGrant {
		return approvedBy(c)
	}
	for _, origin := range s.calls {
		if a, b := origin.call, c.call; a.Agent == b.Agent && a.Tool == b.Tool && a.Preview == b.Preview && approvedBy(origin) {
			return true
		}
	}
	return false
}

// checkAuditLog requires that grants are used only while in force, and that nothing is
// approved after a refusal of it or during a block on its agent and route.
func (s *storm) checkAuditLog() {
	grants, blocks, refused := map[string]time.Time{}, map[string]history.Entry{}, map[string]bool{}
	for record, err := range history.Events(s.Context(), s.db, history.Filter{}) {
		e := must(record, err)
		lastWord := e.Detail[strings.LastIndex(e.Detail, " ")+1:]
		switch e.Kind {
		case approval.EventGranted:
			if grants[e.About.ID] = must(time.Parse(time.RFC3339, lastWord)); grants[e.About.ID].Sub(e.At) > time.Hour || refused[e.About.ID] {
				s.Errorf("%s: a grant too long, or made against a refusal: %s", e.About.ID, e.Detail)
			}
		case approval.EventGrantEnded:
			delete(grants, e.About.ID)
		case approval.EventGrantUsed:
			if e.At.After(grants[lastWord].Add(time.Second)) {
				s.Errorf("%s: %s, which is not in force", e.About.ID, e.Detail)
			}
		case approval.EventBlocked:
			if e.Request != 0 { // one that came with a late press has no request to take the route from
				blocks[e.About.ID] = e
			}
		case approval.EventBlockEnded:
			delete(blocks, e.About.ID)
		case approval.EventDeciding, approval.EventObjected:
			if !e.Outcome.Allows() {
				if refused[e.About.ID] = true; s.lastApproval[e.About.ID].After(e.At) {
					s.Errorf("%s: an approval left for Gate after a refusal", e.About.ID)
				}
				continue
			}
			if refused[e.About.ID] {
				s.Errorf("%s was approved after a refusal", e.About.ID)
			}
			for _, block := range blocks {
				// After a reload, two routes of one name may have different approvers.
				if block.About.Agent == e.About.Agent && s.stored(block.About.ID).Route.SameAuthority(s.stored(e.About.ID).Route) {
					s.Errorf("%s was approved by %s during the block made on %s", e.About.ID, e.Actor, block.About.ID)
				}
			}
		default:
		}
	}
}
