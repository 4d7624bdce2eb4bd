package review_test

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/demo/console"
	"gaterelay/internal/config"
	"gaterelay/internal/gate"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/policy"
	"gaterelay/internal/review"
	"gaterelay/internal/review/signin"
	"gaterelay/internal/server/metrics"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/outbox"
	"gaterelay/relay/pollguard"
	"gaterelay/signature"
	"gaterelay/webhookin"
)

const (
	publicURL = "https://relay.example.com"
	gateURL   = "https://agents.example.com"

	// Ana and Ben approve all but payroll, which is Cho's. Eve can only sign in.
	ana, ben, cho, eve = "ana@example.com", "ben@example.com", "cho@example.com", "eve@example.com"

	teams = `routes:
  - {name: payments, match: {tool: issue_refund}, to: [default], approvers: [ana@example.com, ben@example.com, "group:finance"], quorum: 2, max_grant: 1h}
  - {name: payroll, match: {tool: run_payroll}, to: [default], approvers: [cho@example.com]}
  - {name: brief, match: {tool: restart}, to: [default], approvers: [ana@example.com], max_grant: 10m}
`
)

var (
	deletion = ticket("support-agent", "run-8812", "run_sql", "SELECT count(*) FROM invoices;\nDELETE FROM invoices")
	refund   = ticket("billing-agent", "run-5120", "issue_refund", "order=88213 amount=4200.00 EUR")
	payroll  = ticket("hr-agent", "run-9", "run_payroll", "month=march")
)

func ticket(agent, run, tool, preview string) gatesim.Ticket {
	return gatesim.Ticket{Agent: agent, Run: run, Tool: tool, Preview: preview,
		Findings: []approval.Finding{{RuleID: "changes-data", Action: "Escalate", Detail: "The call changes production data"}}}
}

func closing(n int) gatesim.Ticket {
	return ticket("support-agent", "run-8812", "run_sql", fmt.Sprintf("UPDATE tickets SET status = 'closed' WHERE id = %d", n))
}

// setup is how a world differs from the plain one, which has the teams above behind a proxy.
type setup struct {
	linkOnly bool // no route names approvers
	noSignIn bool
	policy   string // in place of the teams
}

// world is the pages on the real engine, policy and SQLite store, with the stand-in Gate
// reached in memory. It works on real time and in a synctest bubble.
type world struct {
	testing.TB
	db            *store.DB
	log           *strings.Builder // of the pages
	signIn        review.SignIn
	sandbox, door *pollguard.Guard
	pages         http.Handler
	engine        *relay.Relay
	gate          *gatesim.Gate
	// atGate, if set, answers the relay's decisions in Gate's place.
	atGate    atomic.Pointer[http.HandlerFunc]
	gateDelay atomic.Int64 // of every call, as a time.Duration
	links     sync.Map     // by request id
	asked     atomic.Int32
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inWorld runs a test on fake time.
func inWorld(t *testing.T, s setup, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // lets a hanging Gate give up
		test(newWorld(t, s))
	})
}

func newWorld(t testing.TB, s setup) *world {
	const secret = "a-shared-secret-for-tests"
	w, log, addresses := &world{TB: t}, slog.New(slog.DiscardHandler), must(gate.ParseAddresses(gateURL))

	env, rules := config.Defaults().PolicyEnvironment(), ""
	env.Default, env.Offline = []approval.Target{{Destination: approval.Destination{Platform: console.Platform, Channel: "approvals"}}}, true
	if !s.linkOnly {
		env.Approvers, env.GateOwnPage, rules = []string{ana, ben}, true, cmp.Or(s.policy, teams)
	}
	inForce := must(policy.Parse("policy.yaml", []byte(rules), env))
	w.sandbox = pollguard.New(pollguard.Wardcell{}, pollguard.Config{MaxQuestions: 256})
	w.door = pollguard.New(pollguard.Door{AgentOf: func(approval.TokenDigest) string { return laptop }}, pollguard.Config{MaxQuestions: 256})
	db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db"), strings.Repeat("k", 32)))
	w.db, w.log = db, new(strings.Builder)
	session := must(db.Lead(t.Context(), ""))
	w.engine = must(relay.Start(t.Context(), relay.Config{
		Policy: func() relay.Policy { return inForce },
		Outbox: outbox.New(map[string]approval.Chat{console.Platform: console.New(io.Discard, false), "slack": console.New(io.Discard, false)}, nil),
		Guards: []relay.Guard{
			gateguard.New(gateguard.Config{Client: gate.New(gate.Config{Addresses: addresses, HTTP: chatfake.Client(http.HandlerFunc(w.serveGate))})}),
			w.sandbox,
			w.door,
		},
		Observer:      metrics.New([]approval.Source{approval.SourceGate, approval.SourceWardcell, approval.SourceAsk}, nil, func() *relay.Relay { return nil }),
		Log:           log,
		AlwaysOwnPage: true,
		HashKey:       []byte("a key for tests"),
		IssueLink: func(id string) (string, approval.TokenDigest) {
			link, digest := review.Issuer(publicURL)(id)
			w.links.Store(id, strings.TrimPrefix(link, publicURL))
			return link, digest
		},
	}, session))
	t.Cleanup(func() {
		_ = w.engine.Stop()
		session.Close()
		_ = db.Close()
	})

	w.gate = must(gatesim.New(gatesim.Config{
		WebhookURL: publicURL + "/gate", PublicURL: gateURL, Secret: secret, MaxPending: 20_000,
		HTTP: chatfake.Client(&webhookin.Handler{
			Relay: w.engine, Auth: webhookin.NewAuthenticator(signature.New("", secret), log), Allows: addresses.Allows, OwnPage: true,
			Timeout: 10 * time.Minute, ReceivedAt: func(*http.Request) time.Time { return time.Now() }, Log: log,
		}),
	}))
	if !s.noSignIn {
		w.signIn = must(signin.NewProxy("X-Email", "192.0.2.1,127.0.0.1")) // httptest's two kinds of caller
	}
	w.restartPages()
	return w
}

// restartPages has the pages forget every press.
func (w *world) restartPages() {
	router := mux.NewRouter().UseEncodedPath()
	review.NewHandler(review.Config{Relay: w.engine, PublicURL: publicURL, SignIn: w.signIn, Log: slog.New(slog.NewTextHandler(w.log, nil))}).Mount(router)
	w.pages = router
}

// audited checks how the audit log's events of one kind begin, each as "actor: detail".
func (w *world) audited(kind approval.EventKind, want ...string) {
	w.Helper()
	time.Sleep(time.Second) // for the commit
	var got []string
	for e, err := range history.Events(w.Context(), w.db, history.Filter{}) {
		if must(e, err).Kind == kind {
			got = append(got, e.Actor+": "+e.Detail)
		}
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		w.Errorf("the audit log's %s events are %q, want %q", kind, got, want)
	}
}

func mount(engine review.Relay, publicURL string, signIn review.SignIn) http.Handler {
	router := mux.NewRouter().UseEncodedPath()
	review.NewHandler(review.Config{Relay: engine, PublicURL: publicURL, SignIn: signIn, Log: slog.New(slog.DiscardHandler)}).Mount(router)
	return router
}

func (w *world) serveGate(rw http.ResponseWriter, r *http.Request) {
	time.Sleep(time.Duration(w.gateDelay.Load()))
	if instead := w.atGate.Load(); instead != nil && r.Method == http.MethodPost {
		(*instead)(rw, r)
	} else {
		w.gate.ServeHTTP(rw, r)
	}
}

// gateAnswers has every decision get a status from something in front of Gate. With 0, Gate gets them again.
func (w *world) gateAnswers(status int) {
	if status == 0 {
		w.atGate.Store(nil)
		return
	}
	w.atGate.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(status) })))
}

// request is one that the relay has taken.
type request struct {
	id, link string
	atGate   *gatesim.Approval // nil for wardcell
}

func (w *world) taken(id string, atGate *gatesim.Approval) request {
	link, _ := w.links.Load(id)
	path, _ := link.(string)
	return request{id, path, atGate}
}

func (w *world) raise(ticket gatesim.Ticket) request {
	w.Helper()
	raised, _, err := w.gate.Raise(w.Context(), ticket)
	if err != nil {
		w.Fatalf("%v: %+v", err, raised.Delivery)
	}
	return w.taken(raised.ID, raised)
}

func (w *world) repeat(n int, ticket gatesim.Ticket) (all []request) {
	for range n {
		all = append(all, w.raise(ticket))
	}
	return all
}

// reach asks as wardcell does, for one run of one sandbox.
func (w *world) reach(n approval.Network) request {
	w.Helper()
	n.Port, n.Protocol, n.Zone = cmp.Or(n.Port, 443), cmp.Or(n.Protocol, "http"), "work"
	id := fmt.Sprintf("w-%024x", w.asked.Add(1))
	if _, err := w.engine.Submit(w.Context(), relay.Submission{ReceivedAt: time.Now(), Question: approval.Question{
		ID: id, Source: approval.SourceWardcell, Agent: "build-7", Run: "5f0c2a9d41b7e6083a1c", Network: &n, ExpiresAt: time.Now().Add(24 * time.Hour),
		Outcomes: []approval.Outcome{approval.Once, approval.AlwaysRequest, approval.AlwaysHost, approval.Deny},
	}}); err != nil {
		w.Fatal(err)
	}
	go func() { _, _ = w.sandbox.Await(w.Context(), id) }()
	return w.taken(id, nil)
}

const laptop = "ana-laptop"

// ask asks at the door, as the agent laptop. It does not poll for the answer.
func (w *world) ask(q approval.Question) request {
	w.Helper()
	q.ID, q.Source, q.Agent, q.ExpiresAt = fmt.Sprintf("a-%024x", w.asked.Add(1)), approval.SourceAsk, laptop, time.Now().Add(time.Hour)
	q.Outcomes = []approval.Outcome{approval.Approve, approval.Deny}
	must(w.engine.Submit(w.Context(), relay.Submission{ReceivedAt: time.Now(), Question: q, Secrets: approval.Secrets{KeyHash: new(approval.TokenDigest)}}))
	return w.taken(q.ID, nil)
}

// heard checks what the agents were told, and on whose word.
func (w *world) heard(outcome approval.Outcome, by string, requests ...request) {
	w.Helper()
	for _, r := range requests {
		if verdict, err := r.atGate.Wait(w.Context()); err != nil || verdict.Outcome != outcome || verdict.DecidedBy != by {
			w.Fatalf("the agent heard %q by %q (%v), want %q by %q", verdict.Outcome, verdict.DecidedBy, err, outcome, by)
		}
	}
}

func (w *world) waiting(want int) {
	w.Helper()
	if got := w.gate.Pending(); got != want {
		w.Errorf("%d runs wait at Gate, want %d", got, want)
	}
}

// page is an answer, and the means to press its buttons as a browser would.
type page struct {
	*httptest.ResponseRecorder
	w      *world
	person string
	url    *url.URL
	// inBrowser asks for HTML, and follows the redirect after a press. Its url is then the address in the bar.
	inBrowser bool
}

// browse opens a link in a browser.
func (w *world) browse(person, link string) page {
	return page{w: w, person: person, inBrowser: true}.load(link, nil)
}

func (p page) reload() page { return p.load(p.url.String(), nil) }

// load goes on from a page, as the same client.
func (p page) load(link string, form *string) page {
	p.w.Helper()
	if !p.inBrowser {
		return p.w.call(p.person, link, form)
	}
	next := p.w.call(p.person, link, form, func(r *http.Request) { r.Header.Set("Accept", "text/html,*/*;q=0.8") })
	next.inBrowser = true
	if form == nil {
		return next
	}
	if next.Code != http.StatusSeeOther {
		p.w.Fatalf("a browser's press got %d, and no redirect:\n%.3000s", next.Code, next.text())
	}
	return next.load(must(next.url.Parse(next.Header().Get("Location"))).String(), nil)
}

func (w *world) open(person, link string) page { return w.call(person, link, nil) }

// post sends a request's form without opening its page. The fields are URL-encoded.
func (w *world) post(person string, r request, fields string) page {
	path, token, _ := strings.Cut(r.link, "?t=")
	return w.call(person, path, new("token="+token+"&"+fields))
}

func (w *world) postToInbox(person, fields string) page { return w.call(person, "/review/", &fields) }

// call is a GET, or with a form a POST.
func (w *world) call(person, link string, form *string, changes ...func(*http.Request)) page {
	r := httptest.NewRequest(http.MethodGet, link, nil)
	if form != nil {
		r = httptest.NewRequest(http.MethodPost, link, strings.NewReader(*form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	r.Header.Set("X-Email", person)
	for _, change := range changes {
		change(r)
	}
	p := page{ResponseRecorder: httptest.NewRecorder(), w: w, person: person, url: r.URL}
	w.pages.ServeHTTP(p.ResponseRecorder, r)
	return p
}

var (
	styleSheet = regexp.MustCompile(`(?s)<style>.*</style>`)
	anyTag     = regexp.MustCompile(`<[^>]*>`)
	buttonTag  = regexp.MustCompile(`<button [^>]*name="(\w+)" value="([^"]*)"><span class="label">(.*?)</span>(?: |</button>)`)
	formTag    = regexp.MustCompile(`<form [^>]*action="([^"]*)"`)
	foldLabel  = regexp.MustCompile(`<summary><span>Not shown: </span>[^<]*</summary>`)
	tokenField = regexp.MustCompile(`name="token" value="([^"]*)"`)
	checkbox   = regexp.MustCompile(`<input type="checkbox" name="id" value="([^"]*)"`)
	anchor     = regexp.MustCompile(`<a (?:class="\w+" )?href="([^"]*)"[^>]*>(?:<code>)?([^<]*)`)
)

func (p page) html() string { return styleSheet.ReplaceAllString(p.Body.String(), "<style></style>") }

func (p page) text() string { return html.UnescapeString(anyTag.ReplaceAllString(p.html(), "")) }

// says checks the status, and that the page has each phrase.
func (p page) says(status int, phrases ...string) page {
	p.w.Helper()
	if p.Code != status {
		p.w.Errorf("got %d, want %d:\n%.3000s", p.Code, status, p.text())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.text(), phrase) {
			p.w.Errorf("%q is missing from:\n%.3000s", phrase, p.text())
		}
	}
	return p
}

// lacks searches the markup too.
func (p page) lacks(phrases ...string) page {
	p.w.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.text(), phrase) || strings.Contains(p.html(), phrase) {
			p.w.Errorf("%q is in:\n%.3000s", phrase, p.text())
		}
	}
	return p
}

// offers checks the labels of all the page's buttons.
func (p page) offers(want ...string) page {
	p.w.Helper()
	var got []string
	for _, m := range buttonTag.FindAllStringSubmatch(p.html(), -1) {
		got = append(got, anyTag.ReplaceAllString(m[3], ""))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		p.w.Errorf("the buttons are %q, want %q", got, want)
	}
	return p
}

// ticks returns the form fields of the inbox's rows, counted from 0.
func (p page) ticks(rows ...int) (fields string) {
	boxes := checkbox.FindAllStringSubmatch(p.html(), -1)
	for _, row := range rows {
		fields += "id=" + url.QueryEscape(html.UnescapeString(boxes[row][1])) + "&"
	}
	return fields
}

// press sends the first button with that label, and any more fields.
func (p page) press(label string, fields ...string) page {
	p.w.Helper()
	body := p.html()
	for _, at := range buttonTag.FindAllStringIndex(body, -1) {
		m := buttonTag.FindStringSubmatch(body[at[0]:at[1]])
		if anyTag.ReplaceAllString(m[3], "") != label {
			continue
		}
		fields = append(fields, m[1]+"="+url.QueryEscape(html.UnescapeString(m[2])))
		if token := tokenField.FindStringSubmatch(body); token != nil {
			fields = append(fields, "token="+token[1])
		}
		forms := formTag.FindAllStringSubmatch(body[:at[0]], -1)
		return p.load(must(p.url.Parse(html.UnescapeString(forms[len(forms)-1][1]))).String(), new(strings.Join(fields, "&")))
	}
	p.w.Fatalf("no button says %q:\n%.3000s", label, p.text())
	return page{}
}

// follow opens the first link whose text begins so.
func (p page) follow(text string) page {
	p.w.Helper()
	for _, m := range anchor.FindAllStringSubmatch(p.html(), -1) {
		if strings.HasPrefix(m[2], text) {
			return p.load(must(p.url.Parse(html.UnescapeString(m[1]))).String(), nil)
		}
	}
	p.w.Fatalf("no link says %q:\n%.3000s", text, p.text())
	return page{}
}
