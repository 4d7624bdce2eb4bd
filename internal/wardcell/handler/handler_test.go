package handler_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/wardcell"
	"gaterelay/internal/wardcell/handler"
	"gaterelay/relay"
	"gaterelay/signature"
)

// The calls' timing and answers are tested with the real plugin, in package plugin.

var (
	secret     = strings.Repeat("wc", 12)
	receivedAt = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
)

// fixture is a handler together with an engine that records what it is asked.
type fixture struct {
	submitted []relay.Submission
	err       error
	log       bytes.Buffer
}

func (f *fixture) Submit(_ context.Context, s relay.Submission) (relay.Receipt, error) {
	f.submitted = append(f.submitted, s)
	return relay.ReceiptPosted, f.err
}

func (f *fixture) Await(context.Context, string) (approval.Status, error) {
	return approval.Status{State: approval.Open}, f.err
}

func (f *fixture) EndRun(context.Context, string) error { return f.err }

func (f *fixture) post(path, bearer string, ask wardcell.Ask) *httptest.ResponseRecorder {
	router := mux.NewRouter()
	handler.New(handler.Config{
		Relay: f, Verifier: signature.New("Authorization", secret, ""), Timeout: time.Hour,
		ReceivedAt: func(*http.Request) time.Time { return receivedAt },
		Log:        slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}).Mount(router)
	body, _ := json.Marshal(ask)
	request := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+bearer)
	response := httptest.NewRecorder()
	router.ServeHTTP(response, request)
	return response
}

func validAsk() wardcell.Ask {
	return wardcell.Ask{
		Ticket:      wardcell.Ticket{Run: wardcell.Run{Key: strings.Repeat("K", 26)}, Number: 1},
		Sandbox:     "build-7",
		Destination: wardcell.Destination{Host: "hush.example.org", Port: 443, Protocol: "http", Method: "GET", Path: "/hush", Zone: "work"},
	}
}

func submission(t *testing.T, change func(*wardcell.Ask)) relay.Submission {
	t.Helper()
	var f fixture
	ask := validAsk()
	change(&ask)
	if response := f.post(wardcell.PathAsk, secret, ask); len(f.submitted) != 1 {
		t.Fatalf("%+v was not submitted: %s", ask.Destination, response.Body)
	}
	return f.submitted[0]
}

func TestQuestion(t *testing.T) {
	got := submission(t, func(*wardcell.Ask) {})
	want := relay.Submission{ReceivedAt: receivedAt, Question: approval.Question{
		ID: got.ID, Run: got.Run, Source: approval.SourceWardcell, Agent: "build-7",
		Network:   &approval.Network{Host: "hush.example.org", Domain: "example.org", Port: 443, Protocol: "http", Method: "GET", Path: "/hush", Zone: "work"},
		Outcomes:  []approval.Outcome{approval.Once, approval.AlwaysRequest, approval.AlwaysHost, approval.Deny},
		ExpiresAt: receivedAt.Add(time.Hour),
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	opaque := submission(t, func(a *wardcell.Ask) {
		a.Destination = wardcell.Destination{Host: "example.org", Port: 22, Protocol: "tcp"}
	})
	if !slices.Equal(opaque.Outcomes, []approval.Outcome{approval.Once, approval.AlwaysHost, approval.Deny}) {
		t.Errorf("an opaque connection offers %v", opaque.Outcomes)
	}
}

func TestIDsFollowTheTicket(t *testing.T) {
	first := submission(t, func(*wardcell.Ask) {})
	repeat := submission(t, func(*wardcell.Ask) {})
	next := submission(t, func(a *wardcell.Ask) { a.Number++ })
	stranger := submission(t, func(a *wardcell.Ask) { a.Key = first.Run + first.ID })
	if repeat.ID != first.ID || next.ID == first.ID || next.Run != first.Run {
		t.Errorf("within a run: first %s/%s, repeat %s, next %s/%s", first.Run, first.ID, repeat.ID, next.Run, next.ID)
	}
	if stranger.ID == first.ID || stranger.Run == first.Run || strings.Contains(first.ID+first.Run, "KK") {
		t.Errorf("across runs: %s/%s and %s/%s", first.Run, first.ID, stranger.Run, stranger.ID)
	}
}

func TestHosts(t *testing.T) {
	for _, tc := range [][3]string{ // as asked, normalised, shown in chat
		{"Pkg.Go.DEV.", "pkg.go.dev", "go.dev"},
		{"example.com", "", "example.com"},
		{"hush.example.co.uk", "", "example.co.uk"},
		{"hush.example.co.za", "", "example.co.za"},
		{"hush.example.co.ck", "", "example.co.ck"},
		{"co.uk", "", "co.uk"},
		{"hush.github.io", "", "github.io"},
		{"a.hush.s3.dualstack.us-east-1.amazonaws.com", "", "amazonaws.com"},
		{"hush.compute.amazonaws.com", "", "amazonaws.com"},
		{"r3---sn_x.example.com", "", "example.com"},
		{"hush.Bücher.de。", "hush.xn--bcher-kva.de", "xn--bcher-kva.de"},
		{"faß.de", "xn--fa-hia.de", "xn--fa-hia.de"},
		{"hush.corp.internal", "", "(private name)"},
		{"example.hushhush", "", "(private name)"},
		{"hush", "", "(private name)"},
		{"192.0.2.7", "", "(IP address)"},
		{"192.0.2.7.", "192.0.2.7", "(IP address)"},
		{"0x7.163.com", "", "163.com"},
		{"::ffff:192.0.2.7", "192.0.2.7", "(IP address)"},
		{"[2001:DB8:0::1]", "2001:db8::1", "(IP address)"},
	} {
		if tc[1] == "" {
			tc[1] = tc[0]
		}
		got := submission(t, func(a *wardcell.Ask) { a.Destination.Host = tc[0] }).Network
		if got.Host != tc[1] || got.Domain != tc[2] {
			t.Errorf("%s: got %s in %s, want %s in %s", tc[0], got.Host, got.Domain, tc[1], tc[2])
		}
	}
}

func TestBadQuestionsAreRefusedUnquoted(t *testing.T) {
	type change struct {
		cause string
		apply func(*wardcell.Ask)
	}
	long := strings.Repeat("hush.", 2000)
	changes := []change{
		{"port", func(a *wardcell.Ask) { a.Destination.Port = 65536 }},
		{"protocol", func(a *wardcell.Ask) { a.Destination.Protocol = "hush" }},
		{"tcp connection", func(a *wardcell.Ask) { a.Destination.Protocol = "tcp" }},
		{"method", func(a *wardcell.Ask) { a.Destination.Method = "GET hush" }},
		{"path", func(a *wardcell.Ask) { a.Destination.Path = "" }},
		{"path", func(a *wardcell.Ask) { a.Destination.Path = long }},
		{"zone", func(a *wardcell.Ask) { a.Destination.Zone = long }},
		{"RELAY_SANDBOX_NAME", func(a *wardcell.Ask) { a.Sandbox = "" }},
	}
	for _, host := range []string{"", ".", "hush..org", "hush.org..", "hush.org/x", "me@hush.org", "hush.org:80", "*.hush.org", "fe80::1%hush", "xn--pkg-.go.dev", long, long[:300] + "org"} {
		changes = append(changes, change{"host", func(a *wardcell.Ask) { a.Destination.Host = host }})
	}
	for _, host := range []string{"3221225991", "0xc0.0.2.7", "192.000.002.007", "0XC0000207.", "192.0.519", "0300.0.2.7", "１９２.0.2.07", "hush.0x"} {
		changes = append(changes, change{"malformed", func(a *wardcell.Ask) { a.Destination.Host = host }})
	}
	for i, c := range changes {
		var f fixture
		ask := validAsk()
		c.apply(&ask)
		body := f.post(wardcell.PathAsk, secret, ask).Body.String()
		if f.submitted != nil || !strings.Contains(body, `"approved":false`) || !strings.Contains(body, c.cause) {
			t.Errorf("case %d: got %s, want a refusal naming the %s", i, body, c.cause)
		}
		if strings.Contains(f.log.String(), "hush") {
			t.Errorf("case %d: the log holds the destination: %s", i, &f.log)
		}
	}
}

func TestStatuses(t *testing.T) {
	keyless, huge := validAsk(), validAsk()
	keyless.Key = "guessable"
	huge.Sandbox = strings.Repeat("x", wardcell.MaxMessage)
	for _, path := range []string{wardcell.PathAsk, wardcell.PathWait, wardcell.PathEnd} {
		f := fixture{err: relay.ErrUnavailable}
		got := []int{f.post(path, secret+"x", validAsk()).Code, f.post(path, secret, keyless).Code, f.post(path, secret, huge).Code}
		if !slices.Equal(got, []int{401, 400, 413}) || f.submitted != nil {
			t.Errorf("%s: got %v and %d submissions, want 401, 400, 413 and none", path, got, len(f.submitted))
		}
		if r := f.post(path, secret, validAsk()); r.Code != http.StatusServiceUnavailable || r.Header().Get("Retry-After") != "1" {
			t.Errorf("%s while unavailable: got %d with Retry-After %q", path, r.Code, r.Header().Get("Retry-After"))
		}
	}
}
