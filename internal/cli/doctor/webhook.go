package doctor

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"gaterelay/internal/httpx"
	"gaterelay/internal/server"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/signature"
	"gaterelay/webhookin"
)

// awaitWebhook takes one real webhook, to check what Gate's documentation leaves unsaid.
func (d *doctor) awaitWebhook(ctx context.Context) {
	cfg := d.cfg
	if cfg.GateSecret == "" {
		d.fail("webhook", "there is no secret to verify one with", "set RELAY_GATE_SECRET")
		return
	}
	// Any header will do here, so that a wrong RELAY_GATE_SECRET_HEADER can be named.
	auth := webhookin.NewAuthenticator(signature.New("", cfg.GateSecret, cfg.GateSecretPrevious), slog.New(slog.DiscardHandler))
	var first sync.Once
	taken := make(chan struct{})
	router := server.NewRouter()
	webhookin.Mount(router, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		examined := false
		first.Do(func() {
			defer close(taken)
			d.examineWebhook(w, r, auth)
			examined = true
		})
		if !examined {
			refuseAsTest(w)
		}
	}))
	at, stop, err := d.standIn(router)
	if err != nil {
		d.fail("webhook", err.Error(), stopTheRelay)
		return
	}
	d.skip("webhook", "waiting at "+at.String()+"/gate: make Gate escalate a harmless call, which it will then deny")
	select {
	case <-taken:
	case <-ctx.Done():
	}
	stop()
	first.Do(func() { d.fail("webhook", "none came", "check that Gate's WebhookUri leads here, and ends in /gate") })
}

// refuseAsTest answers with a status that Gate does not retry. A 2xx would promise a card.
func refuseAsTest(w http.ResponseWriter) {
	httpx.WriteProblem(w, http.StatusFailedDependency, "relay doctor took this webhook as a test; nobody was asked")
}

func (d *doctor) examineWebhook(w http.ResponseWriter, r *http.Request, auth *webhookin.Authenticator) {
	body, proof, ok := auth.Authenticate(w, r)
	if !ok {
		d.fail("secret", "none of these headers proves it: "+strings.Join(webhookin.HeaderNames(r.Header), ", "),
			"give Gate's SharedSecret the value of RELAY_GATE_SECRET, and let proxies pass its header on")
		return
	}
	// Answered last, because Gate keeps the link alive only while it waits.
	defer refuseAsTest(w)

	if want := d.cfg.GateSecretHeader; want != "" && !strings.EqualFold(want, proof.Header) {
		d.fail("secret", "it came in the header "+proof.Header+", not in "+want, "set RELAY_GATE_SECRET_HEADER="+proof.Header)
	} else {
		d.pass("secret", "it came in the header "+proof.Header+inboundAdvice(proof))
	}
	if proof.Previous {
		d.line("warn", "secret", "it is RELAY_GATE_SECRET_PREVIOUS, so this Gate does not have the new one yet")
	}
	submission, err := webhookin.Decode(body)
	if err != nil {
		d.fail("payload", err.Error(), "check that nothing between Gate and the relay rewrites the body")
		return
	}
	link, origin := submission.Secrets.ReviewURL, webhookin.Origin(submission.Secrets.ReviewURL)
	if !d.cfg.GateAddresses.Allows(link) {
		d.fail("review link", "it leads to "+origin+", outside RELAY_GATE_URL", "if that is your Gate, add it to RELAY_GATE_URL")
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), relay.DeliveryBudget/2)
	defer cancel()
	switch sighting := d.clients.Gate.Look(ctx, link); sighting.Link {
	case gateguard.LinkLive:
		d.pass("review link", "it leads to "+origin+", and the relay can open it")
	case gateguard.LinkGone:
		d.fail("review link", "it leads to "+origin+", which answers 404", "give each Gate its own PublicBaseAddress, and check its EndpointPath")
	default:
		d.fail("review link", "it leads to "+origin+", and the relay cannot open it: "+sighting.Cause, "")
	}
}

// inboundAdvice says whether the relay's decisions could pass Gate's RequireInboundSecret.
func inboundAdvice(proof signature.Proof) string {
	if proof.Form == signature.HMAC {
		return ", as a signature; with RequireInboundSecret on, RELAY_GATE_INBOUND_HEADER must name the header for the secret itself"
	}
	return ", where decisions send it back unless RELAY_GATE_INBOUND_HEADER names another"
}
