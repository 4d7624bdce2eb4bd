package demo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/wardcell/plugin"
	"gaterelay/relay"
)

// inboxStory plays the agents and the colleague of the inbox demo.
type inboxStory struct {
	*demo
	gate   *gatesim.Gate
	plugin plugin.Config
}

// playInbox fills an inbox, and tells what each agent hears until the reader quits.
func (d *demo) playInbox(ctx context.Context) error {
	story := inboxStory{demo: d, plugin: d.enableWardcell("")}
	yours, err := d.requireSignIn(you, colleague)
	if err != nil {
		return err
	}
	theirs, err := d.signInAs(colleague)
	if err != nil {
		return err
	}
	d.policy = inboxPolicy
	d.cfg.GateOwnPage = true
	d.cfg.GateTimeout = 25 * time.Minute // time to look around
	story.gate, err = d.startWithGate(ctx)
	if err != nil {
		return err
	}
	d.say("This is the real relay, with stand-ins for Gate, wardcell and signing in.")

	var agents sync.WaitGroup
	defer agents.Wait()
	ctx, endRuns := context.WithCancel(ctx)
	defer endRuns()
	if err := story.prepare(ctx, &agents); err != nil {
		return err
	}
	d.say(`The agents have been busy. In the inbox you will find:
  - one call 20 times over, and beside it one that only looks the same
  - a refund that takes two people
  - a host with a look-alike letter, which cannot be approved from the list
  - an edit that takes one character out of a permission check
  - two hosts that a sandbox wants to reach
  - a grant and a block that your colleague made`)
	d.say("Your inbox:        %s/review/\nYour colleague's:  %s/review/", yours, theirs)
	d.say("Open it in a browser, and decide. Try a grant on a request's own page, or halt an agent. Ctrl-C quits.")
	<-ctx.Done()
	return nil
}

// prepare returns when all that the reader should find is there.
func (s inboxStory) prepare(ctx context.Context, agents *sync.WaitGroup) error {
	for _, earlier := range []struct {
		scene
		ballot relay.Ballot
	}{
		{grantedScene, relay.Ballot{Outcome: approval.Approve, Grant: approval.SpanHour}},
		{blockedScene, relay.Ballot{Outcome: approval.Deny, Block: approval.SpanHour, Reason: "Nobody asked for this campaign."}},
	} {
		for i := range earlier.times {
			raised, _, err := s.gate.Raise(ctx, earlier.call)
			if err != nil {
				return errNoCard
			}
			if i == 0 {
				earlier.ballot.Visit = relay.Visit{ID: raised.ID, Person: approval.Person{Email: colleague}}
				if _, err := s.server.Engine().Decide(ctx, earlier.ballot); err != nil {
					return err
				}
			}
		}
	}

	waiting := 0
	for _, scene := range waitingScenes {
		agents.Go(func() { s.play(ctx, scene) })
		waiting += scene.times
		if err := s.awaitOpen(ctx, waiting); err != nil {
			return err
		}
	}
	return nil
}

func (s inboxStory) awaitOpen(ctx context.Context, want int) error {
	for deadline := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if s.inbox().Open >= want {
			return nil
		}
	}
	return errNoCard
}

func (s inboxStory) inbox() (inbox relay.Inbox) {
	if engine := s.server.Engine(); engine != nil {
		inbox, _ = engine.Inbox(approval.Person{Email: you}, relay.InboxFilter{}) // empty once the relay has stopped
	}
	return inbox
}

// play makes a scene's calls and tells what came of them. If the answer was a grant or a
// block, the agent asks once more, to show it at work.
func (s inboxStory) play(ctx context.Context, scene scene) {
	answers := make([]string, scene.times)
	var calls sync.WaitGroup
	for i := range answers {
		calls.Go(func() { answers[i] = s.ask(ctx, scene) })
	}
	calls.Wait()
	if ctx.Err() != nil {
		return
	}
	s.say("For %s, %s heard: %s", scene.about, scene.call.Agent, tally(answers))
	time.Sleep(500 * time.Millisecond) // a grant begins just after the agent has heard
	if slices.ContainsFunc(s.inbox().Standing, scene.answeredBy) {
		answer := s.ask(ctx, scene)
		if ctx.Err() == nil {
			s.say("%s tried %s again, and heard: %s", scene.call.Agent, scene.about, answer)
		}
	}
}

func (scene scene) answeredBy(a relay.StandingView) bool {
	q := a.Question
	sameCall := q.Preview == scene.call.Preview && (q.Network == nil || scene.destination != nil && q.Network.Host == scene.destination.Host)
	return q.Agent == scene.call.Agent && (a.Kind == approval.Block || sameCall)
}

// ask makes one call, and words the answer.
func (s inboxStory) ask(ctx context.Context, scene scene) string {
	if scene.destination == nil {
		verdict, err := s.gate.Escalate(ctx, scene.call)
		if err != nil {
			return fmt.Sprintf("%s (%v)", verdict.Outcome, err)
		}
		return describeVerdict(verdict)
	}
	cfg := s.plugin
	cfg.Sandbox = scene.call.Agent
	raw, err := s.askPlugin(ctx, cfg, *scene.destination)
	if err != nil || raw == nil {
		return "no answer"
	}
	return string(raw)
}

// tally counts equal answers.
func tally(answers []string) string {
	counts := map[string]int{}
	for _, answer := range answers {
		counts[answer]++
	}
	distinct := slices.Sorted(maps.Keys(counts))
	for i, answer := range distinct {
		if counts[answer] > 1 {
			distinct[i] = fmt.Sprintf("%s, %d times", answer, counts[answer])
		}
	}
	return strings.Join(distinct, "; ")
}
