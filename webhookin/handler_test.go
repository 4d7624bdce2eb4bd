package webhookin_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/mux"

	"gaterelay/internal/gate"
	"gaterelay/internal/httpx"
	"gaterelay/relay"
	"gaterelay/signature"
	"gaterelay/webhookin"
)

const secret, oldSecret = "the-current-shared-secret", "the-previous-shared-secret"

// fixture is the handler, in front of an engine that answers as it is told.
type fixture struct {
	router  *mux.Router
	log     bytes.Buffer
	receipt relay.Receipt
	err     error
	got     []relay.Submission
}

func (s *fixture) Submit(_ context.Context, submission relay.Submission) (relay.Receipt, error) {
	s.got = append(s.got, submission)
	return s.receipt, s.err
}

func newFixture(t *testing.T, ownPage bool) *fixture {
	addresses, err := gate.ParseAddresses("https://agents.example.internal")
	if err != nil {
		t.Fatal(err)
	}
	s := &fixture{router: mux.NewRouter(), receipt: relay.ReceiptPosted}
	log := slog.New(slog.NewTextHandler(&s.log, nil))
	webhookin.Mount(s.router, &webhookin.Handler{
		Relay: s, Auth: webhookin.NewAuthenticator(signature.New("", secret, oldSecret), log), Allows: addresses.Allows,
		OwnPage: ownPage, ReceivedAt: func(*http.Request) time.Time { return time.Now() }, Log: log,
	})
	return s
}

func (s *fixture) post(path, proof, body string) *httptest.ResponseRecorder {
	// A plain reader has no length, like .NET's chunked body.
	request := httptest.NewRequest(http.MethodPost, path, io.MultiReader(strings.NewReader(body)))
	request.Header.Set("X-Proof", proof)
	response := httptest.NewRecorder()
	s.router.ServeHTTP(response, request)
	return response
}

func sign(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func wantProblem(t *testing.T, response *httptest.ResponseRecorder, status int, cause string) {
	t.Helper()
	var details httpx.Problem
	if err := json.Unmarshal(response.Body.Bytes(), &details); err != nil || response.Code != status ||
		response.Header().Get("Content-Type") != "application/problem+json" || !strings.Contains(details.Detail, cause) {
		t.Errorf("got %d %s, want %d naming %q", response.Code, response.Body, status, cause)
	}
}

func TestAVerifiedWebhookKeepsItsSecretAndHowItCame(t *testing.T) {
	for _, test := range []struct{ path, proof, secret, header, scheme string }{
		{"/gate", secret, secret, "X-Proof", ""},
		{"/gate/", "Bearer " + oldSecret, oldSecret, "X-Proof", "Bearer"},
		{"/gate", sign(oldSecret, clean), oldSecret, "", ""},
	} {
		s := newFixture(t, false)
		if response := s.post(test.path, test.proof, clean); response.Code != http.StatusOK {
			t.Fatalf("%+v: got %d", test, response.Code)
		}
		if got := s.got[0].Secrets.Inbound; got.Secret != test.secret || got.Header != test.header || got.Scheme != test.scheme {
			t.Errorf("%+v: kept %q, %q and %q", test, got.Secret, got.Header, got.Scheme)
		}
	}
}

func TestWithoutProofNothingIsReadAndNoValueIsLogged(t *testing.T) {
	s := newFixture(t, false)
	for range 100 {
		wantProblem(t, s.post("/gate?secret="+secret, "a-wrong-value", "not even JSON"), http.StatusUnauthorized, "RELAY_GATE_SECRET")
	}
	wantProblem(t, s.post("/gate", sign(secret, clean), clean+" "), http.StatusUnauthorized, "RELAY_GATE_SECRET")
	log := s.log.String()
	if len(s.got) > 0 || !strings.Contains(log, "X-Proof") || strings.Contains(log, "a-wrong-value") || strings.Count(log, "\n") > 10 {
		t.Errorf("%d submissions, and the log has:\n%s", len(s.got), log)
	}
}

func TestBadInputIsRefusedAndNeverQuoted(t *testing.T) {
	for name, test := range map[string]struct {
		body   string
		status int
		cause  string
	}{
		"empty":            {"", 400, "not JSON"},
		"cut off":          {clean[:len(clean)-20], 400, "not JSON"},
		"an array":         {"[" + clean + "]", 400, "one JSON object"},
		"null":             {"null", 400, "lacks approvalId, toolName, expiresAt, reviewUrl"},
		"Latin-1":          {changed("invoices", "factur\xe9s"), 400, "UTF-8"},
		"a wrong type":     {changed(`"run-8812"`, "8812"), 400, "runId"},
		"a wrong action":   {changed(`"Escalate"`, "true"), 400, "action"},
		"a key twice":      {changed("{", `{"ToolName": "other",`), 400, "repeats a key"},
		"no offset":        {changed("+00:00", ""), 400, "UTC offset"},
		"a newline in id":  {changed(`"5b2f"`, `"5b\n2f"`), 400, "approvalId"},
		"a long link":      {changed("?t=", "?t="+strings.Repeat("x", 1000)), 400, "1000 bytes"},
		"too large":        {changed("invoices", strings.Repeat("x", 1<<20)), 413, "1024 KiB"},
		"a foreign review": {changed(`"reviewUrl": "https://agents.`, `"reviewUrl": "https://other.`), 422, "reviewUrl (at https://other.example.internal)"},
		"a foreign target": {changed(`"decisionUrl": "https:`, `"decisionUrl": "http:`), 422, "decisionUrl"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, false)
			response := s.post("/gate", secret, test.body)
			wantProblem(t, response, test.status, test.cause)
			if len(s.got) > 0 || strings.Contains(response.Body.String()+s.log.String(), token) {
				t.Errorf("%d submissions; answer %s; log %s", len(s.got), response.Body, &s.log)
			}
		})
	}
}

func TestTheRelaysOwnPageNeedsAWayToDecide(t *testing.T) {
	wantProblem(t, newFixture(t, true).post("/gate", secret, changed(`"POST"`, `"PUT"`)), http.StatusBadRequest, "decisionUrl")
}

func TestEachResultHasItsStatus(t *testing.T) {
	for cause, status := range map[error]int{
		relay.ErrConflict: 409, relay.ErrExpired: 422, relay.ErrRefused: 424,
		relay.ErrUndelivered: 503, relay.ErrFull: 503, relay.ErrUnavailable: 503,
	} {
		s := newFixture(t, false)
		s.err = fmt.Errorf("%w: and why", cause)
		wantProblem(t, s.post("/gate", secret, clean), status, s.err.Error())
	}
	for receipt, status := range map[relay.Receipt]int{relay.ReceiptPosted: 200, relay.ReceiptDecided: 200, relay.ReceiptQueued: 202} {
		s := newFixture(t, false)
		s.receipt = receipt
		if response := s.post("/gate", secret, clean); response.Code != status || !json.Valid(response.Body.Bytes()) {
			t.Errorf("%s: got %d %s", receipt, response.Code, response.Body)
		}
	}
}
