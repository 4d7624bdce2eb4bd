package gate_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/relay/gateguard"
)

const public = "https://gate.example.com"

var (
	secrets = approval.Secrets{ReviewURL: public + "/a/1?t=hush", DecisionURL: public + "/a/1", Token: "hush", Inbound: &approval.Inbound{Secret: "hush-inbound"}}
	approve = approval.Decision{Outcome: approval.Approve, Rule: "docs"}
)

// serve returns a client that finds the handler at the internal side of public.
func serve(t *testing.T, cfg gate.Config, h http.HandlerFunc) (*gate.Client, *httptest.Server) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	cfg.Addresses, cfg.HTTP = addresses(t, public+"="+server.URL), server.Client()
	return gate.New(cfg), server
}

func TestSendReleasesTheStandInGate(t *testing.T) {
	for header, authorization := range map[string]string{"X-Gate-Secret": "Bearer relay", "authorization": ""} {
		hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer hook.Close()
		sim, err := gatesim.New(gatesim.Config{
			WebhookURL: hook.URL, PublicURL: public, Secret: "shared", SecretHeader: header, RequireInboundSecret: true, Authorization: authorization,
		})
		if err != nil {
			t.Fatal(err)
		}
		client, _ := serve(t, gate.Config{SecretHeader: header, Authorization: func() string { return authorization }}, sim.ServeHTTP)
		raised, p, err := sim.Raise(t.Context(), gatesim.Ticket{Tool: "run_sql"})
		if err != nil {
			t.Fatal(err)
		}
		s := approval.Secrets{ReviewURL: p.ReviewURL, DecisionURL: p.DecisionURL, Token: p.Token, Inbound: &approval.Inbound{Secret: "wrong"}}
		d := approval.Decision{Outcome: approval.StopRun, Votes: []approval.Vote{{By: "zoë@example.com"}, {By: "b%\r\n@example.com"}}}
		if got := client.Send(t.Context(), s, d); got.Result != approval.NotTaken || got.Link != gateguard.LinkLive {
			t.Fatalf("with the wrong secret: %+v", got)
		}
		s.Inbound.Secret = "shared"
		if got := client.Send(t.Context(), s, d); got != (gateguard.Attempt{Result: approval.Taken, Link: gateguard.LinkGone}) {
			t.Fatalf("with the secret: %+v", got)
		}
		if v, err := raised.Wait(t.Context()); err != nil || v.Outcome != approval.StopRun || v.DecidedBy != "zo%C3%AB@example.com, b%25%0D%0A@example.com" {
			t.Errorf("the agent heard %+v, %v", v, err)
		}
	}
}

// explains reports whether an attempt tells the operator a text, tells nobody a secret,
// and tells reviewers no setting or address.
func explains(a gateguard.Attempt, text string) bool {
	all := a.Cause + ": " + a.Advice
	return strings.Contains(all, text) && !strings.Contains(all, "hush") && !strings.Contains(a.Cause, "_") && !strings.Contains(a.Cause, "127.0.0.1")
}

func TestSendClaimsOnlyWhatItKnows(t *testing.T) {
	const dropped = 0
	for _, tc := range []struct {
		post, get int
		result    approval.Result
		link      gateguard.LinkState
		cause     string
	}{
		{200, 404, approval.Taken, gateguard.LinkGone, ""},
		{204, 502, approval.Taken, gateguard.LinkHidden, ""},
		{200, 302, approval.Unknown, gateguard.LinkHidden, "login page"},
		{200, 401, approval.Unknown, gateguard.LinkHidden, "RELAY_GATE_AUTHORIZATION"},
		{200, 200, approval.NotTaken, gateguard.LinkLive, "still live"},
		{307, 302, approval.NotTaken, gateguard.LinkHidden, "login page"},
		{401, 200, approval.NotTaken, gateguard.LinkLive, "RELAY_GATE_INBOUND_HEADER"},
		{403, 403, approval.NotTaken, gateguard.LinkHidden, "RELAY_GATE_AUTHORIZATION"},
		{404, 404, approval.NotTaken, gateguard.LinkGone, "answered already"},
		{404, 200, approval.NotTaken, gateguard.LinkLive, "several Gates"},
		{400, 200, approval.NotTaken, gateguard.LinkLive, "RELAY_GATE_INBOUND_HEADER"},
		{400, 400, approval.NotTaken, gateguard.LinkHidden, "AllowedHosts"},
		{502, 200, approval.Unknown, gateguard.LinkLive, "502"},
		{dropped, 404, approval.Unknown, gateguard.LinkGone, "lost"},
	} {
		client, _ := serve(t, gate.Config{SecretHeader: "X-Secret"}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/a/1" || r.Method == http.MethodGet && r.Header.Get("X-Secret") != "" {
				t.Errorf("unexpected %s %s", r.Method, r.URL.Path)
			}
			status := map[string]int{http.MethodGet: tc.get, http.MethodPost: tc.post}[r.Method]
			if status == dropped {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", "/login")
			w.WriteHeader(status)
		})
		got := client.Send(t.Context(), secrets, approve)
		if got.Result != tc.result || got.Link != tc.link || !explains(got, tc.cause) {
			t.Errorf("POST %d, GET %d: %+v", tc.post, tc.get, got)
		}
	}
}

func TestGivingUpMidCallIsUnknown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client, _ := serve(t, gate.Config{}, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	if got := client.Send(ctx, secrets, approve); got.Result != approval.Unknown {
		t.Errorf("got %+v", got)
	}
}

func TestWhatWasNeverSentIsNotTaken(t *testing.T) {
	never := func(http.ResponseWriter, *http.Request) { t.Error("Gate was called") }
	down, stopped := serve(t, gate.Config{}, never)
	badHeader, _ := serve(t, gate.Config{Authorization: func() string { return "hush\n" }}, never)
	strict, server := serve(t, gate.Config{}, never)
	stopped.Close() // only now, or one of the others might get its port
	outside := approval.Secrets{ReviewURL: server.URL + "/a?t=hush", DecisionURL: server.URL + "/a"}

	for cause, got := range map[string]gateguard.Attempt{
		"refused":        down.Send(t.Context(), secrets, approve),
		"Authorization":  badHeader.Send(t.Context(), secrets, approve),
		"RELAY_GATE_URL": strict.Send(t.Context(), outside, approve),
	} {
		if got.Result != approval.NotTaken || !explains(got, cause) {
			t.Errorf("want %q, got %+v", cause, got)
		}
	}
}

func TestTheInboundSecretGoesBackAsItCame(t *testing.T) {
	hostCredential := func() string { return "Bearer relay" }
	for name, tc := range map[string]struct {
		cfg            gate.Config
		header, scheme string // of the webhook
		want           string // the header that holds the secret
	}{
		"bare":                       {gate.Config{}, "X-Any", "", "X-Any: hush-inbound"},
		"as a bearer token":          {gate.Config{}, "X-Any", "Bearer", "X-Any: Bearer hush-inbound"},
		"bare in Authorization":      {gate.Config{SecretHeader: "Authorization"}, "Authorization", "", "Authorization: hush-inbound"},
		"overridden":                 {gate.Config{InboundHeader: "x-in", SecretHeader: "X-Any"}, "X-Any", "Bearer", "X-In: hush-inbound"},
		"overridden, Authorization":  {gate.Config{InboundHeader: "authorization"}, "X-Any", "", "Authorization: Bearer hush-inbound"},
		"signed":                     {gate.Config{}, "", "", ""},
		"signed, in a named header":  {gate.Config{SecretHeader: "X-Any"}, "", "", "X-Any: hush-inbound"},
		"in the host's own header":   {gate.Config{Authorization: hostCredential}, "Authorization", "Bearer", ""},
		"in the header of an author": {gate.Config{}, gate.DecidedByHeader, "", ""},
	} {
		var got string
		client, _ := serve(t, tc.cfg, func(w http.ResponseWriter, r *http.Request) {
			for name, values := range r.Header {
				if strings.Contains(values[0], secrets.Inbound.Secret) {
					got += name + ": " + values[0]
				}
			}
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		s := secrets
		s.Inbound = &approval.Inbound{Secret: s.Inbound.Secret, Header: tc.header, Scheme: tc.scheme}
		cause := client.Send(t.Context(), s, approval.Decision{Outcome: approval.Deny}).Advice
		if got != tc.want || !strings.Contains(cause, "RELAY_GATE_INBOUND_HEADER") || strings.Contains(cause, "knows no header") != (tc.want == "") {
			t.Errorf("%s: sent %q, want %q; the refusal says %q", name, got, tc.want, cause)
		}
	}
}

func TestAnInternalAddressIsCalledByItsPublicName(t *testing.T) {
	var got string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		got = r.Header.Get("X-Forwarded-Proto") + " " + r.Host
	}))
	defer server.Close()
	self, _ := url.Parse(server.URL)
	for _, tc := range []struct {
		list, link string
		proxy      *url.URL
		want       string
	}{
		{"https://*.example.com:8443=" + server.URL, "https://Pod-1.example.com:8443/a", nil, "https pod-1.example.com:8443"},
		{server.URL, server.URL + "/a", nil, " " + self.Host},
		// A forward proxy goes wherever Host says.
		{public + "=http://gate.internal", public + "/a", self, "https gate.internal"},
	} {
		transport := &http.Transport{Proxy: http.ProxyURL(tc.proxy), DisableKeepAlives: true}
		client := gate.New(gate.Config{Addresses: addresses(t, tc.list), HTTP: &http.Client{Transport: transport}})
		client.Look(t.Context(), tc.link)
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.list, got, tc.want)
		}
	}
}

func TestCheckNamesTheFix(t *testing.T) {
	for _, tc := range []struct {
		status                       int
		location, authorization, fix string
	}{
		{401, "", "", "set RELAY_GATE_AUTHORIZATION"},
		{403, "", "Bearer x", "does not accept RELAY_GATE_AUTHORIZATION"},
		{302, "https://login.example.com/", "", "set RELAY_GATE_AUTHORIZATION"},
		{302, "/login", "Bearer x", "AddAuthenticationSchemes"},
		{307, public + "/invarix-gate/approvals/" + strings.Repeat("0", 32), "Bearer x", "X-Forwarded-Proto"},
		{400, "", "", "AllowedHosts"},
		{200, "", "", "login page"},
		{502, "", "", "running"},
	} {
		client, server := serve(t, gate.Config{Authorization: func() string { return tc.authorization }}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", tc.location)
			w.WriteHeader(tc.status)
		})
		if got := client.Check(t.Context())[0]; got.Result != gate.CheckFailed || !strings.Contains(got.Fix, tc.fix) {
			t.Errorf("%+v: %+v", tc, got)
		}
		server.Close()
		if got := client.Check(t.Context())[0]; got.Result != gate.CheckFailed || !strings.Contains(got.Fix, "firewall") {
			t.Errorf("down: %+v", got)
		}
	}
}

func TestCheckPassesOnlyGatesOwnNotFoundPage(t *testing.T) {
	sim, err := gatesim.New(gatesim.Config{WebhookURL: public, PublicURL: public})
	if err != nil {
		t.Fatal(err)
	}
	quoting := func(w http.ResponseWriter, r *http.Request) { http.Error(w, "no "+r.URL.String(), http.StatusNotFound) }
	for want, handler := range map[gate.CheckResult]http.HandlerFunc{gate.CheckPassed: sim.ServeHTTP, gate.CheckInconclusive: quoting} {
		client, _ := serve(t, gate.Config{}, handler)
		if got := client.Check(t.Context())[0]; got.Result != want {
			t.Errorf("got %+v, want result %d", got, want)
		}
	}
	wild := gate.New(gate.Config{Addresses: addresses(t, "https://*.example.com"), HTTP: &http.Client{Transport: http.NewFileTransport(http.Dir(t.TempDir()))}})
	if got := wild.Check(t.Context())[0]; got.Result != gate.CheckInconclusive || got.Address != "https://*.example.com" {
		t.Errorf("wildcard: %+v", got)
	}
}
