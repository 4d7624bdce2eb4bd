package handler_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/google/go-cmp/cmp"
	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/ask/handler"
	"gaterelay/internal/httpx"
	"gaterelay/relay"
)

// These tests are of the wire. What the engine makes of a question is tested in package relay.

const key = "relay_ask_" + "LAPTOP2QX7MZK4TWB6HDRN3VYC"

var receivedAt = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

// fixture is the handler with an engine that gives one answer. It holds every response to
// docs/openapi.yaml.
type fixture struct {
	*testing.T
	router   *mux.Router
	spec     *openapi3.T
	contract routers.Router
	seen     map[string]bool // responses, as "METHOD PATH STATUS"

	submitted []relay.Submission
	status    approval.Status
	err       error
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, router: mux.NewRouter().UseEncodedPath(), seen: map[string]bool{}, status: approval.Status{State: approval.Open}}
	f.spec = must(openapi3.NewLoader().LoadFromFile("../../../docs/openapi.yaml"))
	if err := f.spec.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.contract = must(gorillamux.NewRouter(f.spec))
	agents := map[approval.TokenDigest]string{sha256.Sum256([]byte(key)): "laptop"}
	handler.New(handler.Config{
		Relay: f, AgentOf: func(hash approval.TokenDigest) string { return agents[hash] },
		ReceivedAt: func(*http.Request) time.Time { return receivedAt }, Log: slog.New(slog.DiscardHandler),
	}).Mount(f.router)
	return f
}

func (f *fixture) Submit(_ context.Context, s relay.Submission) (relay.Receipt, error) {
	f.submitted = append(f.submitted, s)
	return relay.ReceiptPosted, f.err
}

func (f *fixture) Await(context.Context, string) (approval.Status, error) { return f.status, f.err }

func (f *fixture) Withdraw(context.Context, string, approval.Terminal) error { return f.err }

func request(method, target string, body io.Reader) *http.Request {
	r := httptest.NewRequest(method, target, body)
	r.Header.Set("Authorization", "Bearer "+key)
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (f *fixture) input(r *http.Request) *openapi3filter.RequestValidationInput {
	route, parameters, err := f.contract.FindRoute(r)
	if err != nil {
		f.Fatalf("%s %s: %v", r.Method, r.URL, err)
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	return &openapi3filter.RequestValidationInput{Request: r, Route: route, PathParams: parameters, Options: options}
}

// serve returns a response's status, and its body or the detail of its problem.
func (f *fixture) serve(r *http.Request) (status int, text string) {
	f.Helper()
	response, input := httptest.NewRecorder(), f.input(r)
	f.router.ServeHTTP(response, r)
	f.seen[fmt.Sprint(r.Method, " ", input.Route.Path, " ", response.Code)] = true
	err := openapi3filter.ValidateResponse(f.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: input.Options,
		Status: response.Code, Header: response.Header(), Body: io.NopCloser(bytes.NewReader(response.Body.Bytes())),
	})
	if err != nil {
		f.Errorf("%s %s broke the contract with %d: %v", r.Method, r.URL, response.Code, err)
	}
	var problem httpx.Problem
	if json.Unmarshal(response.Body.Bytes(), &problem) == nil && problem.Detail != "" {
		return response.Code, problem.Detail
	}
	return response.Code, strings.TrimSpace(response.Body.String())
}

func (f *fixture) post(body string) (status int, text string) {
	f.Helper()
	return f.serve(request(http.MethodPost, ask.Path, strings.NewReader(body)))
}

// with returns a question that has one more field.
func with(field string) string { return `{"tool": "Bash", "arguments": {}, ` + field + `}` }

func TestEveryRouteAndResponseOfTheContractIsReal(t *testing.T) {
	f := newFixture(t)
	calls := func() []*http.Request {
		return []*http.Request{
			request(http.MethodGet, "/ask", nil), request(http.MethodPost, "/ask", strings.NewReader(with(`"id": "a:1"`))),
			request(http.MethodGet, "/ask/a%3A1?wait=0", nil), request(http.MethodDelete, "/ask/a:1?cause=ran_at_terminal", nil),
		}
	}
	denial := &approval.Decision{Outcome: approval.Deny, Rule: "no"}
	for _, f.status = range []approval.Status{{State: approval.Open}, {State: approval.Decided, Decision: denial}, {State: approval.Undelivered, Cause: "why"}} {
		for _, r := range calls()[1:] {
			if _, text := f.serve(r); !strings.Contains(text, `"id":"a:1"`) {
				t.Errorf("%s %s answered %s", r.Method, r.URL, text)
			}
		}
	}
	for _, r := range calls() {
		r.Header.Del("Authorization")
		f.serve(r)
	}
	for _, f.err = range []error{relay.ErrConflict, relay.ErrSpent, relay.ErrFull, relay.ErrRefused, relay.ErrUndelivered} {
		f.serve(calls()[1])
	}
	f.err = relay.ErrNotFound
	f.serve(calls()[2])
	f.serve(calls()[3])
	f.err = relay.ErrUnavailable
	for _, r := range calls() {
		f.serve(r)
	}
	f.post("{")
	f.post(strings.Repeat(" ", httpx.MaxBody+1))
	f.serve(request(http.MethodPost, "/ask", iotest.ErrReader(io.ErrUnexpectedEOF)))
	f.serve(request(http.MethodGet, "/ask/1?wait=soon", nil))
	f.serve(request(http.MethodDelete, "/ask/1?cause=because", nil))
	f.seen["GET /ask 503"] = true // only a relay that is not active says so

	promised := map[string]bool{}
	for path, item := range f.spec.Paths.Map() {
		for method, operation := range item.Operations() {
			for status := range operation.Responses.Map() {
				promised[method+" "+path+" "+status] = true
			}
		}
	}
	if diff := cmp.Diff(promised, f.seen); diff != "" {
		t.Errorf("responses (-promised +seen):\n%s", diff)
	}
	_ = f.router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		if name := must(route.GetMethods())[0] + " " + must(route.GetPathTemplate()); !promised[name+" 200"] {
			t.Errorf("%s is not in the contract", name)
		}
		return nil
	})
}

func TestTheContractAndTheHandlerTakeTheSameQuestions(t *testing.T) {
	f := newFixture(t)
	everything := ask.Question{ID: "1", Tool: "t", Arguments: []byte("{}"), Run: "r", Directory: "d", Purpose: "p", Timeout: time.Hour, Lease: time.Hour, CanStop: true}
	bodies := []string{
		string(must(json.Marshal(everything))), `{"tool": "t"}`, `{"arguments": {}}`, `{"tool": "", "arguments": {}}`, `{"tool": "t", "arguments": []}`,
		with(`"other": 1`), with(`"id": ".."`), with(`"id": "a/b"`), with(`"id": ".A_z:0~-"`), with(`"timeout": "5m"`), with(`"can_stop": "yes"`),
	}
	for field, limit := range map[string]int{"id": ask.MaxID, "run": ask.MaxName, "directory": ask.MaxDirectory, "purpose": ask.MaxPurpose, "tool": ask.MaxName} {
		for _, length := range []int{limit, limit + 1} {
			question := map[string]any{"tool": "t", "arguments": struct{}{}}
			question[field] = strings.Repeat("a", length)
			bodies = append(bodies, string(must(json.Marshal(question))))
		}
	}
	for _, seconds := range []float64{0.9, 1, 1.9, 2, ask.MaxTime.Seconds(), ask.MaxTime.Seconds() + 1} {
		bodies = append(bodies, with(fmt.Sprint(`"timeout": `, seconds)), with(fmt.Sprint(`"lease": `, seconds)))
	}
	for _, body := range bodies {
		err := openapi3filter.ValidateRequest(t.Context(), f.input(request(http.MethodPost, "/ask", strings.NewReader(body))))
		if status, text := f.post(body); (status == http.StatusOK) != (err == nil) {
			t.Errorf("%.80s: the handler says %d %s, and the contract %.200v", body, status, text, err)
		}
	}

	var sent map[string]json.RawMessage
	_ = json.Unmarshal([]byte(bodies[0]), &sent)
	schemas := f.spec.Components.Schemas
	for _, pair := range [][2]string{
		{fmt.Sprint(slices.Sorted(maps.Keys(sent))), fmt.Sprint(slices.Sorted(maps.Keys(schemas["Question"].Value.Properties)))},
		{fmt.Sprint(ask.States), fmt.Sprint(schemas["Answer"].Value.Properties["state"].Value.Enum)},
		{fmt.Sprint(ask.Causes), fmt.Sprint(f.spec.Paths.Find("/ask/{id}").Delete.Parameters.GetByInAndName("query", "cause").Schema.Value.Enum)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("the code has %s, and the contract %s", pair[0], pair[1])
		}
	}
}

func TestQuestionsAsPeopleWriteThem(t *testing.T) {
	want := approval.Question{
		Source: approval.SourceAsk, Agent: "laptop", Tool: "Bash", Preview: `{"z":"<é>","a":1.50}`, ExpiresAt: receivedAt.Add(5 * time.Minute),
		Outcomes: []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
	}
	for _, body := range []string{
		`{"tool":"Bash","arguments":{"z":"<é>","a":1.50},"timeout":300,"can_stop":true}`,
		"\ufeff{\r\n\t\"tool\": \"Bash\",\r\n\t\"arguments\": {\r\n\"z\": \"<é>\", \"a\": 1.50}, \"timeout\": \"5m\", \"canStop\": true}\r\n",
		`{"Tool":"Bash","Arguments":{"\u007a":"\u003C\u00E9\u003E","a":1.50},"Timeout":"300","CanStop":true,"Id":null,"Run":null,"Lease":null}`,
	} {
		f := newFixture(t)
		if status, text := f.post(body); status != http.StatusOK {
			t.Fatalf("%q got %d %s", body, status, text)
		}
		got := f.submitted[0].Question
		got.ID = ""
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", body, diff)
		}
	}
}

func TestBadInputNamesItsField(t *testing.T) {
	f := newFixture(t)
	for body, want := range map[string]string{
		``:                                   "not valid JSON",
		`[]`:                                 "one JSON object",
		`null`:                               "tool is needed",
		`{"tool": 7, "arguments": {}}`:       "tool must be a string",
		`{"tool": "t", "arguments": "{}"}`:   "parse it first",
		`{"tool": "t", "arguments": null}`:   "arguments must be an object",
		`{"tool": "t", "arguments": {}} {}`:  "not valid JSON at byte 31",
		`{"tool": "t", "arguments": {"a": 1`: `in "arguments`,
		`{"tool": "t", "arguments": {"a": 1, "\u0061": 2}}`: `twice at byte 36, in "arguments/a"`,
		`{"tool": "t", "arguments": {"a": "\ud800"}}`:       `in "arguments/a"`,
		with(`"Tool": "other"`):                             "twice",
		with(`"timout": 5`):                                 `"timout" is not a field`,
		with(`"id": 7`):                                     "id must be a string",
		with(`"can_stop": "true"`):                          "can_stop must be a bool",
		with(`"timeout": 0`):                                "timeout must be from 1s to 7d",
		with(`"timeout": "NaN"`):                            "timeout must be",
		with(`"timeout": 1e400`):                            "timeout must be",
		with(`"lease": "00:05:00"`):                         "lease must be from 2s to 7d",
		with(`"lease": {}`):                                 "lease must be",
		with("\"run\": \"caf\xe9\""):                        "not UTF-8",
		"{\x00}\x00":                                        "UTF-16",
	} {
		if status, text := f.post(body); status != http.StatusBadRequest || !strings.Contains(text, want) {
			t.Errorf("%q got %d %q, want %q", body, status, text, want)
		}
	}
	if len(f.submitted) > 0 {
		t.Errorf("%+v reached the engine", f.submitted)
	}
}

type forbiddenBody struct{ t *testing.T }

func (b forbiddenBody) Read([]byte) (int, error) {
	b.t.Error("the body was read")
	return 0, errors.New("forbidden")
}

func TestNothingIsReadWithoutAKey(t *testing.T) {
	f := newFixture(t)
	for _, header := range []string{"", "Bearer", "Bearer ", key, "Basic " + key, "Bearer " + key + "A", fmt.Sprintf("Bearer sha256:%x", sha256.Sum256([]byte(key)))} {
		r := request(http.MethodPost, "/ask?key="+key, forbiddenBody{t})
		r.Header.Set("Authorization", header)
		if status, _ := f.serve(r); status != http.StatusUnauthorized {
			t.Errorf("%q got %d", header, status)
		}
	}
}

func TestTheClientLinksNoChatDatabaseOrEngineCode(t *testing.T) {
	for dependency := range strings.FieldsSeq(string(must(exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "..").Output()))) {
		if !slices.Contains([]string{"ask", "longpoll", "httpx", "config/envvalue"}, strings.TrimPrefix(dependency, "gaterelay/internal/")) {
			t.Errorf("package ask links %s", dependency)
		}
	}
}
