package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
)

var (
	long = flag.Bool("long", false, "run the campaign with 10,000 escalations")
	seed = flag.Uint64("seed", 1, "the campaign's seed")
)

// campaignLifetime leaves the 15 s that the relay wants before it queues a request.
const campaignLifetime = 20 * time.Second

var fates = []fate{
	allowedByRule, allowedByRule, allowedByRule, barredByRule, barredByRule, approved, approved, approved,
	denied, denied, contested, contested, answeredAtGate, ignored,
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (w *world) randomPlan(random *rand.Rand, fates ...fate) plan {
	return plan{
		Source: pick(random, w.sources...), Fate: pick(random, fates...),
		Channel: pick(random, "slack", "slack", "discord", "discord", ""), HMAC: pick(random, false, true),
		Thinking: time.Duration(random.IntN(1500)) * time.Millisecond, Away: pick(random, 0, 4*time.Second),
	}
}

// seriesEvery is how many escalations there are to each grant or block.
const seriesEvery = 20

func TestCampaignOnSQLite(t *testing.T) {
	t.Parallel()
	campaign(t, filepath.Join(t.TempDir(), "relay.db"))
}

func TestCampaignOnPostgres(t *testing.T) {
	t.Parallel()
	campaign(t, pgtest.Database(t))
}

func campaign(t *testing.T, database string) {
	escalations, spacing, inFlight, calmest := 200, 30*time.Millisecond, 32, time.Second
	if *long {
		escalations, spacing, inFlight, calmest = 10_000, 14*time.Millisecond, 256, 3*time.Second
	}
	t.Logf("seed %d", *seed)
	w := newWorld(t, database, campaignLifetime)
	w.openDoor()
	c := newChaos(w, *seed)

	var playing sync.WaitGroup
	defer playing.Wait()
	random := rand.New(rand.NewPCG(*seed, 0))
	stop := w.traffic(spacing, inFlight, func(i int) plan {
		if n := i / seriesEvery; i%seriesEvery == 0 {
			source, kind := w.sources[n%len(w.sources)], []approval.StandingKind{approval.Grant, approval.Block}[n/len(w.sources)%2]
			playing.Go(func() { w.runSeries(source, kind) })
		}
		return w.randomPlan(random, fates...)
	})
	defer stop()
	raised := func() (enough bool) {
		w.note(func() { enough = len(w.stories) >= escalations })
		return enough
	}
	c.run(raised, calmest)
	// A relay that refuses everything would pass every check. On a busy machine the kills
	// may have left too little time for some kind of answer, so the traffic goes on.
	var missing []string
	if !await.Poll(func() bool { missing = w.tooRare(w.observe(), escalations/200); return len(missing) == 0 }) {
		t.Errorf("the campaign shows too little of %q", missing)
	}
	stop()
	playing.Wait()
	c.calm()
	c.copyDatabase()
	e := w.settle()

	t.Logf("injected: %v", c.injected)
	t.Logf("seen: %v", tally(e))
	t.Logf("%d messages, %d of them recorded; %d secrets looked for in %d artefacts", e.Messages, len(e.Cards), len(e.Secrets), len(e.Artefacts))

	// The relay may miss a message's id only if the answer was lost, or it died with a post under way.
	if missed, excused := e.Messages-len(e.Cards), c.injected["chat post: lost response"]+c.injected[killed]*channelCount; missed > excused {
		t.Errorf("the relay has no record of %d messages, and the faults explain only %d", missed, excused)
	}
}

// tooRare lists the kinds of answer that were seen less often than least.
func (w *world) tooRare(e evidence, least int) (kinds []string) {
	seen := tally(e)
	for _, source := range w.sources {
		for _, what := range []string{"acknowledged", "heard from a rule", "heard from a person", "heard from a grant", "heard from a block"} {
			if kind := fmt.Sprint(source, " ", what); seen[kind] < least {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func tally(e evidence) map[string]int {
	seen := map[string]int{}
	for _, s := range e.Stories {
		count := func(what string) { seen[fmt.Sprint(s.Source, " ", what)]++ }
		count("raised")
		if s.acknowledged() {
			count("acknowledged")
		}
		if s.state() != "" {
			count("ended " + string(s.state()))
		}
		if s.Source == approval.SourceAsk && len(s.events(approval.EventDeciding)) > 0 && len(s.heard()) > 0 {
			count("collected a recorded decision")
		}
		for _, d := range s.heard() {
			if d.By == ana || d.By == ben {
				count("heard from a person")
			} else {
				count("heard from a rule")
			}
		}
	}
	for _, s := range e.Series {
		for _, c := range s.Calls {
			if c.Phase != origin {
				seen[fmt.Sprint(s.Source, " heard from a ", s.Kind)] += len(c.Heard)
			}
		}
	}
	return seen
}
