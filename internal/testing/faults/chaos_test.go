package faults_test

import (
	"database/sql"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"gaterelay/internal/testing/chatfake"
)

const (
	killed = "kill -9"
	// maxCopies of the database bound the test's memory.
	maxCopies = 6
)

// mishap is a fault, and in how many of 1,000 calls it happens.
type mishap struct {
	name     string
	perMille int
	chatfake.Fault
}

var (
	chatMishaps = []mishap{
		{"429", 15, chatfake.Fault{RetryAfter: time.Second}},
		{"500", 15, chatfake.Fault{Status: http.StatusInternalServerError}},
		{"503", 15, chatfake.Fault{Status: http.StatusServiceUnavailable, Body: "<html>upstream failed</html>"}},
		{"lost response", 25, chatfake.Fault{LoseResponse: true}},
		{"late response", 10, chatfake.Fault{DelayResponse: time.Second}},
		{"hang", 4, chatfake.Fault{Hang: true}},
	}
	gateMishaps = []mishap{
		{"429", 25, chatfake.Fault{Status: http.StatusTooManyRequests}},
		{"502", 30, chatfake.Fault{Status: http.StatusBadGateway}},
		{"lost response", 40, chatfake.Fault{LoseResponse: true}},
		{"hang", 15, chatfake.Fault{Hang: true}},
	}
)

// chaos breaks things around one relay. The seed fixes what it draws, but
// not which call meets which draw.
type chaos struct {
	*world
	relay    *relayProcess
	schedule *rand.Rand
	copies   int

	drawing  sync.Mutex
	draws    *rand.Rand
	injected map[string]int
}

func newChaos(w *world, seed uint64) *chaos {
	c := &chaos{
		world: w, relay: w.serve(), injected: map[string]int{},
		schedule: rand.New(rand.NewPCG(seed, 1)), draws: rand.New(rand.NewPCG(seed, 2)),
	}
	for _, chat := range w.chats {
		chat.SetFault(func(call chatfake.Call) chatfake.Fault { return c.draw("chat "+string(call.Op), chatMishaps) })
	}
	w.note(func() { w.gateFault = func() chatfake.Fault { return c.draw("Gate", gateMishaps) } })
	return c
}

func (c *chaos) draw(where string, mishaps []mishap) chatfake.Fault {
	c.drawing.Lock()
	defer c.drawing.Unlock()
	if c.draws == nil {
		return chatfake.Fault{}
	}
	n := c.draws.IntN(1000)
	for _, m := range mishaps {
		if n -= m.perMille; n < 0 {
			c.injected[where+": "+m.name]++
			return m.Fault
		}
	}
	return chatfake.Fault{}
}

func (c *chaos) count(what string) {
	c.drawing.Lock()
	defer c.drawing.Unlock()
	c.injected[what]++
}

// calm ends the faults in chat and at Gate.
func (c *chaos) calm() {
	c.drawing.Lock()
	defer c.drawing.Unlock()
	c.draws = nil
}

// run deals blows, at most calmest apart, until done. They come in shuffled rounds and the
// first is always finished, so that even a short run has every kind.
func (c *chaos) run(done func() bool, calmest time.Duration) {
	blows := []func(){c.kill, c.kill, c.kill, c.refuseEvents, c.refuseEverything}
	for round := 0; ; round++ {
		for _, i := range c.schedule.Perm(len(blows)) {
			if round > 0 && done() {
				return
			}
			time.Sleep(c.between(500, int(calmest.Milliseconds())))
			blows[i]()
		}
	}
}

func (c *chaos) between(least, most int) time.Duration {
	return time.Duration(least+c.schedule.IntN(most-least)) * time.Millisecond
}

func (c *chaos) kill() {
	c.count(killed)
	c.scrape(c.relay)
	c.relay.Kill()
	if c.copies < maxCopies {
		c.copyDatabase()
	}
	time.Sleep(c.between(0, 300))
	c.relay = c.serve()
}

// copyDatabase matters most while requests are open, since closing one erases its secrets.
func (c *chaos) copyDatabase() {
	c.copies++
	if c.onPostgres() {
		db := c.openDatabase()
		defer db.Close()
		for _, table := range []string{"relay_requests", "relay_questions", "relay_postings", "relay_answers", "relay_events"} {
			var rows string
			if err := db.QueryRow(`SELECT coalesce(string_agg(t::text, ''), '') FROM ` + table + ` t`).Scan(&rows); err != nil {
				c.t.Fatal(err)
			}
			c.note(func() { c.artefacts = append(c.artefacts, artefact{table, rows}) })
		}
		return
	}
	for _, file := range must(filepath.Glob(c.env["RELAY_DATABASE"] + "*")) {
		content := string(must(os.ReadFile(file)))
		c.note(func() { c.artefacts = append(c.artefacts, artefact{filepath.Base(file), content}) })
	}
}

// refuseEvents lets the relay become active again and again, only to fail at its next commit.
func (c *chaos) refuseEvents() { c.refuse("store refuses commits", "INSERT ON relay_events") }

func (c *chaos) refuseEverything() {
	c.refuse("store refuses everything", "INSERT ON relay_events", "UPDATE ON relay_meta")
}

// refuse makes writes fail for a while, through triggers that another connection adds.
func (c *chaos) refuse(what string, writes ...string) {
	c.count(what)
	db := c.openDatabase()
	defer db.Close()
	action := `BEGIN SELECT RAISE(ABORT, 'disk is full'); END`
	if c.onPostgres() {
		must(db.Exec(`CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'disk is full'; END$$`))
		action = `EXECUTE FUNCTION refuse()`
	}
	for _, write := range writes {
		must(db.Exec(`CREATE TRIGGER "` + write + `" BEFORE ` + write + ` FOR EACH ROW ` + action))
	}
	time.Sleep(c.between(200, 1500))
	for _, write := range writes {
		drop := `DROP TRIGGER "` + write + `"`
		if _, table, _ := strings.Cut(write, " "); c.onPostgres() {
			drop += " " + table
		}
		must(db.Exec(drop))
	}
}

func (c *chaos) onPostgres() bool { return strings.HasPrefix(c.env["RELAY_DATABASE"], "postgres") }

// openDatabase connects from outside the relay. On PostgreSQL, blobs then read as their
// printable bytes, so that a secret in one would be found.
func (c *chaos) openDatabase() *sql.DB {
	if c.onPostgres() {
		return must(sql.Open("pgx", c.env["RELAY_DATABASE"]+"&bytea_output=escape"))
	}
	return must(sql.Open("sqlite", "file:"+c.env["RELAY_DATABASE"]+"?_pragma=busy_timeout(30000)"))
}
