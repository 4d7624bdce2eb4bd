package relay_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/config"
	"gaterelay/internal/gate"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/policy"
	"gaterelay/internal/review"
	"gaterelay/internal/server/metrics"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/journal"
	"gaterelay/relay/outbox"
	"gaterelay/relay/pollguard"
	"gaterelay/signature"
	"gaterelay/slack"
	"gaterelay/webhookin"
)

const (
	relayURL    = "https://relay.example.internal"
	gateURL     = "https://agents.example.internal"
	secret      = "a-shared-secret-for-tests"
	slackMain   = "C0APPROVALS"
	slackOther  = "C0ONCALL00"
	discordMain = "1180000000000000000"
)

var (
	onSlack   = approval.Target{Destination: approval.Destination{Platform: slack.Platform, Channel: slackMain}, Mentions: []string{"U0REVIEWER"}}
	onDiscord = approval.Target{Destination: approval.Destination{Platform: discord.Platform, Channel: discordMain}, Mentions: []string{"user:1190000000000000000"}}

	deletion = gatesim.Ticket{
		Tool: "run_sql", Agent: "support-agent", Run: "run-8812", Preview: "DELETE FROM invoices",
		Findings: []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "DELETE without WHERE"}},
	}
)

// setup is how a world differs from the plain one: Slack, no policy, Gate's own page.
type setup struct {
	to        []approval.Target
	policy    string
	approvers []string // RELAY_APPROVERS
	gate      gatesim.Config
	ownPage   bool
	noWatch   bool
	// fakes sets up both platforms. Its SlackRate is also RELAY_SLACK_RATE.
	fakes chatfake.Options
	// gateTimeout is RELAY_GATE_TIMEOUT. With zero, the deadline is the link's.
	gateTimeout time.Duration
	// extraGuards returns the guards that one engine has besides Gate's and wardcell's.
	extraGuards func() []relay.Guard
}

// world is a relay on fake time. The adapters and the SQLite store are real; Slack,
// Discord and Gate are the strict fakes, reached in memory.
type world struct {
	*testing.T
	slack, discord *chatfake.Server
	chat           *chatfake.Server // that of the first target
	gate           *gatesim.Gate
	gateCalls      recorder
	// atGate, if set, stands between the relay and Gate.
	atGate atomic.Pointer[http.HandlerFunc]

	// What the next start uses.
	cfg            relay.Config
	policy         atomic.Pointer[policy.Policy]
	environment    policy.Environment
	chats          map[string]approval.Chat
	gateConfig     gateguard.Config
	wardcellConfig pollguard.Config
	wrapStore      func(journal.Store) journal.Store
	extraGuards    func() []relay.Guard
	wrapOutbox     func(relay.Outbox) relay.Outbox // optional

	outbox   *outbox.Outbox
	wardcell *pollguard.Guard
	metrics  *metrics.Metrics
	db       *store.DB
	session  *store.Session
	store    *failingStore
	engine   atomic.Pointer[relay.Relay]
	log      rig.Log
}

func inWorld(t *testing.T, s setup, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, s)
		defer func() {
			w.stop()
			_ = w.db.Close()
			sleep(time.Minute) // lets the fakes' delayed answers end
		}()
		w.start(nil)
		test(w)
		if broken := slices.Concat(w.slack.Violations(), w.discord.Violations()); len(broken) > 0 {
			t.Errorf("platform rules were broken: %q", broken)
		}
		if log := w.log.String(); strings.Contains(log, "?t=") || strings.Contains(log, secret) {
			t.Errorf("the log holds a secret:\n%s", log)
		}
	})
}

// onBoth runs a test once for each platform.
func onBoth(t *testing.T, s setup, test func(w *world)) {
	for _, target := range []approval.Target{onSlack, onDiscord} {
		s.to = []approval.Target{target}
		t.Run(target.Platform, func(t *testing.T) { inWorld(t, s, test) })
	}
}

func newWorld(t *testing.T, s setup) *world {
	w := &world{T: t, slack: chatfake.NewSlack(s.fakes), discord: chatfake.NewDiscord(s.fakes)}
	if s.to == nil {
		s.to = []approval.Target{onSlack}
	}
	if w.chat = w.slack; s.to[0].Platform == discord.Platform {
		w.chat = w.discord
	}
	addresses := must(gate.ParseAddresses(gateURL))
	log := slog.New(slog.NewTextHandler(&w.log, nil))

	auth := webhookin.NewAuthenticator(signature.New("", secret), log)
	s.gate.WebhookURL, s.gate.PublicURL, s.gate.Secret = "https://relay.example.internal/gate", gateURL, secret
	s.gate.HTTP = chatfake.Client(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		now := func(*http.Request) time.Time { return time.Now() }
		(&webhookin.Handler{Relay: w.engine.Load(), Auth: auth, Allows: addresses.Allows, Timeout: s.gateTimeout, ReceivedAt: now, Log: log}).ServeHTTP(rw, r)
	}))
	w.gate = must(gatesim.New(s.gate))

	env := config.Defaults().PolicyEnvironment()
	env.Default, env.Approvers, env.Offline = s.to, s.approvers, true
	if s.extraGuards != nil {
		for _, guard := range s.extraGuards() {
			if source := guard.Profile().Source; source != approval.SourceAsk { // which a policy knows
				env.MoreSources = append(env.MoreSources, policy.Source{Name: source, Kind: policy.ToolCall})
			}
		}
	}
	w.policy.Store(must(policy.Parse("policy.yaml", []byte(s.policy), env)))
	w.environment, w.extraGuards = env, s.extraGuards
	w.chats = map[string]approval.Chat{
		slack.Platform:   slack.New(slack.Config{Token: "slack-token", Rate: s.fakes.SlackRate, HTTP: chatfake.Client(w.slack)}),
		discord.Platform: discord.New(discord.Config{Token: "discord-token", HTTP: chatfake.Client(w.discord)}),
	}
	w.gateConfig = gateguard.Config{
		Client: gate.New(gate.Config{Addresses: addresses, HTTP: chatfake.Client(http.HandlerFunc(w.serveGate)), SecretHeader: gatesim.DefaultSecretHeader}),
		Watch:  !s.noWatch,
	}
	w.wardcellConfig = pollguard.Config{MaxQuestions: 16}
	var sources []approval.Source
	for _, guard := range w.newGuards() {
		sources = append(sources, guard.Profile().Source)
	}
	w.metrics = metrics.New(sources, nil, w.engine.Load)
	w.cfg = relay.Config{
		Policy:        func() relay.Policy { return w.policy.Load() },
		Observer:      w.metrics,
		Log:           log,
		IssueLink:     review.Issuer(relayURL),
		AlwaysOwnPage: s.ownPage,
		HashKey:       []byte("a key for tests"),
	}
	w.db = must(store.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db"), strings.Repeat("k", 32)))
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) relay() *relay.Relay { return w.engine.Load() }

func (w *world) newGuards() []relay.Guard {
	w.wardcell = pollguard.New(pollguard.Wardcell{}, w.wardcellConfig)
	guards := []relay.Guard{gateguard.New(w.gateConfig), w.wardcell}
	if w.extraGuards != nil {
		guards = append(guards, w.extraGuards()...)
	}
	return guards
}

func (w *world) start(previous *outbox.Outbox) {
	w.outbox = outbox.New(w.chats, previous)
	w.cfg.Outbox, w.cfg.Guards = w.outbox, w.newGuards()
	if w.wrapOutbox != nil {
		w.cfg.Outbox = w.wrapOutbox(w.outbox)
	}
	w.session = must(w.db.Lead(w.Context(), ""))
	w.store = &failingStore{Store: w.session}
	if w.wrapStore != nil {
		w.store.Store = w.wrapStore(w.session)
	}
	w.engine.Store(must(relay.Start(w.Context(), w.cfg, w.store)))
	synctest.Wait()
}

func (w *world) stop() {
	_ = w.relay().Stop()
	w.session.Close()
}

// crash loses whatever was not yet committed, and starts again after a while.
func (w *world) crash(downtime time.Duration) {
	w.store.failing.Store(true)
	w.stop()
	sleep(downtime)
	w.start(nil)
}

type failingStore struct {
	journal.Store
	failing  atomic.Bool
	unsynced atomic.Bool  // the latest commit with any content was provisional
	stall    atomic.Int64 // how long the next commit takes
}

func (s *failingStore) Commit(ctx context.Context, b *journal.Batch) error {
	time.Sleep(time.Duration(s.stall.Swap(0)))
	if s.failing.Load() {
		return errors.New("the disk is full")
	}
	if len(b.Added)+len(b.Changed)+len(b.Postings)+len(b.Events) > 0 {
		s.unsynced.Store(b.Provisional)
	}
	return s.Store.Commit(ctx, b)
}

func (w *world) serveGate(rw http.ResponseWriter, r *http.Request) {
	w.gateCalls.add(r.Method)
	if between := w.atGate.Load(); between != nil {
		(*between)(rw, r)
	} else {
		w.gate.ServeHTTP(rw, r)
	}
}

// intercept answers the relay's calls of one method in Gate's place.
func (w *world) intercept(method string, h http.HandlerFunc) {
	between := http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method == method {
			h(rw, r)
		} else {
			w.gate.ServeHTTP(rw, r)
		}
	})
	w.atGate.Store(&between)
}

func answering(status int) http.HandlerFunc {
	return func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(status) }
}

// escalation is one run parked at Gate.
type escalation struct {
	*gatesim.Approval
	payload  gatesim.Payload
	raisedAt time.Time
	took     time.Duration
}

func (w *world) raise(ticket gatesim.Ticket) escalation {
	began := time.Now()
	parked, payload, _ := w.gate.Raise(w.Context(), ticket)
	return escalation{parked, payload, began, time.Since(began)}
}

// raised is raise for a webhook that must get a certain status.
func (w *world) raised(ticket gatesim.Ticket, status int) escalation {
	w.Helper()
	e := w.raise(ticket)
	if e.WebhookStatus != status {
		w.Fatalf("Gate heard %d %s, want %d", e.WebhookStatus, e.WebhookBody, status)
	}
	synctest.Wait()
	return e
}

// burst raises escalations all at once, and requires that each be acknowledged.
func (w *world) burst(n int) []escalation {
	w.Helper()
	all := make([]escalation, n)
	var raising sync.WaitGroup
	for i := range all {
		raising.Go(func() {
			ticket := deletion
			ticket.Agent = fmt.Sprintf("support-agent-%03d", i)
			all[i] = w.raise(ticket)
		})
	}
	raising.Wait()
	for _, e := range all {
		if e.WebhookStatus != http.StatusOK && e.WebhookStatus != http.StatusAccepted || e.Attempts != 1 {
			w.Fatalf("Gate heard %d %s after %d attempts", e.WebhookStatus, e.WebhookBody, e.Attempts)
		}
	}
	return all
}

// submit sends a payload straight to the engine, as a repeat from Gate would arrive.
func (w *world) submit(p gatesim.Payload) (relay.Receipt, error) {
	s := must(webhookin.Decode(p.JSON()))
	s.ReceivedAt, s.Secrets.Inbound = time.Now(), &approval.Inbound{Secret: secret}
	return w.relay().Submit(w.Context(), s)
}

// answerAtGate is a person pressing a button on Gate's own page.
func (w *world) answerAtGate(e escalation, outcome approval.Outcome) {
	w.Helper()
	response, err := chatfake.Client(w.gate).PostForm(e.payload.DecisionURL, url.Values{"token": {e.payload.Token}, "outcome": {string(outcome)}})
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		w.Fatalf("Gate's page answered %d", response.StatusCode)
	}
}

// only returns the one message in the first target's platform.
func (w *world) only() chatfake.Message {
	w.Helper()
	return w.messages(1)[0]
}

func (w *world) messages(want int) []chatfake.Message {
	w.Helper()
	synctest.Wait()
	all := w.chat.Messages()
	if len(all) != want {
		var texts []string
		for _, m := range all {
			texts = append(texts, m.Text)
		}
		w.Fatalf("%d messages, want %d:\n%s", len(all), want, strings.Join(texts, "\n---\n"))
	}
	return all
}

// shows checks a message's number of links, and that it says each phrase.
func (w *world) shows(m chatfake.Message, links int, phrases ...string) {
	w.Helper()
	if len(m.Links) != links {
		w.Errorf("%d links, want %d:\n%s", len(m.Links), links, m.Text)
	}
	w.contains(m.Text, phrases...)
}

func (w *world) contains(text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			w.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// showsEachOnce checks that the live links in chat are exactly those of the escalations.
func (w *world) showsEachOnce(chat *chatfake.Server, all []escalation) {
	w.Helper()
	var got, want []string
	for _, m := range chat.Messages() {
		got = append(got, m.Links...)
	}
	for _, e := range all {
		want = append(want, e.payload.ReviewURL)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.Errorf("chat has %d links (%d different), want the %d open ones", len(got), len(slices.Compact(got)), len(want))
	}
}

func (w *world) stored(id string) approval.Request {
	synctest.Wait()
	r := must(history.Request(w.Context(), w.db, id))
	r.Examine()
	return r
}

func (w *world) isIn(id string, want approval.State) {
	w.Helper()
	if got := w.stored(id); got.State != want {
		w.Errorf("the stored request is %s (%s), want %s", got.State, got.Cause, want)
	}
}

// audited checks a request's events, each written as "kind" or "kind actor".
func (w *world) audited(id string, want ...string) {
	w.Helper()
	synctest.Wait()
	var got []string
	for record, err := range history.Events(w.Context(), w.db, history.Filter{ID: id}) {
		got = append(got, strings.TrimSpace(string(must(record, err).Kind)+" "+record.Actor))
	}
	if !slices.Equal(got, want) {
		w.Errorf("the audit log has %q, want %q", got, want)
	}
}

// details lists the Detail of every event of a kind.
func (w *world) details(kind approval.EventKind) (details []string) {
	synctest.Wait()
	for record, err := range history.Events(w.Context(), w.db, history.Filter{Kinds: []approval.EventKind{kind}}) {
		details = append(details, must(record, err).Detail)
	}
	return details
}

// failing scripts every call of one kind.
func failing(op chatfake.Op, fault chatfake.Fault) func(chatfake.Call) chatfake.Fault {
	return func(call chatfake.Call) chatfake.Fault {
		if call.Op == op {
			return fault
		}
		return chatfake.Fault{}
	}
}

// failingAtFirst scripts the next few calls.
func failingAtFirst(n int32, fault chatfake.Fault) func(chatfake.Call) chatfake.Fault {
	var calls atomic.Int32
	return func(chatfake.Call) chatfake.Fault {
		if calls.Add(1) <= n {
			return fault
		}
		return chatfake.Fault{}
	}
}

// refusal is the platform's error for a kind of trouble.
func (w *world) refusal(class approval.Class) chatfake.Fault {
	faults := map[approval.Class][2]chatfake.Fault{
		approval.ClassCredentials: {{Code: "invalid_auth"}, {Status: http.StatusUnauthorized}},
		approval.ClassChannel:     {{Code: "not_in_channel"}, {Status: http.StatusForbidden, Code: "50001"}},
		approval.ClassBody:        {{Code: "invalid_blocks"}, {Code: "200000"}},
	}[class]
	if w.chat == w.slack {
		return faults[0]
	}
	return faults[1]
}

// recorder notes when each call came, by method.
type recorder struct {
	mu    sync.Mutex
	times map[string][]time.Time
}

func (r *recorder) add(method string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.times == nil {
		r.times = map[string][]time.Time{}
	}
	r.times[method] = append(r.times[method], time.Now())
}

func (r *recorder) of(method string) []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.times[method])
}

// reload puts another policy file in force.
func (w *world) reload(file string) (refused int) {
	w.policy.Store(must(policy.Parse("policy.yaml", []byte(file), w.environment)))
	return must(w.relay().ApplyPolicy(w.Context()))
}
