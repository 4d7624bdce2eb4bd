// Package doctor tries everything that a relay will depend on, and names the fix for
// each thing that does not work.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/config"
	"gaterelay/internal/gate"
	"gaterelay/internal/httpx"
	"gaterelay/internal/policy"
	"gaterelay/internal/server"
	"gaterelay/internal/wording"
)

// checkTimeout is how long one check may wait for the service that it tries.
const checkTimeout = 5 * time.Second

// Options turn on the checks that others can see, or that need somebody's help.
type Options struct {
	Post bool // post and edit a test card in each channel
	Wait bool // listen in place of the relay for one webhook from Gate
	// SignIn, if set, is the terminal of an operator who is to make one real sign-in.
	SignIn io.Reader
}

// Run checks the relay that the environment describes, and prints a line for each
// check. Its error counts those that failed.
func Run(ctx context.Context, out io.Writer, options Options) error {
	d := &doctor{out: out}
	d.examine(ctx, options)
	if options.Wait {
		d.awaitWebhook(ctx)
	}
	if d.failures > 0 {
		return errors.New(wording.Count(d.failures, "check") + " failed")
	}
	return nil
}

// doctor prints one line for each check.
type doctor struct {
	out      io.Writer
	cfg      *config.Config
	clients  server.Clients
	failures int
}

func (d *doctor) line(mark, subject, text string) {
	fmt.Fprintf(d.out, "%-4s  %-16s  %s\n", mark, subject, text)
}

func (d *doctor) pass(subject, text string) { d.line("ok", subject, text) }
func (d *doctor) skip(subject, text string) { d.line("--", subject, text) }

func (d *doctor) fail(subject, cause, fix string) {
	d.failures++
	if fix != "" {
		cause += ". Fix: " + fix
	}
	d.line("FAIL", subject, cause)
}

// report passes with text, or fails with each line of err.
func (d *doctor) report(subject, text string, err error) {
	if err == nil {
		d.pass(subject, text)
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		d.fail(subject, line, "")
	}
}

func (d *doctor) examine(ctx context.Context, options Options) {
	cfg, err := config.Load()
	client, clientErr := httpx.NewClient()
	if clientErr != nil {
		client, err = new(http.Client), errors.Join(err, clientErr)
	}
	d.cfg, d.clients = cfg, server.NewClients(cfg, client)
	for _, unknown := range config.Unknown() {
		err = errors.Join(err, errors.New(unknown))
	}
	d.report("configuration", "every setting is valid", err)
	if cfg.TLSCertFile != "" {
		d.report("certificate", "it loads, and matches its key", new(server.Certificate).Read(cfg))
	}
	rules, err := policy.Load(cfg.Policy, cfg.PolicyEnvironment())
	switch {
	case err != nil:
		d.report("policy", "", err)
	case cfg.Env.Policy.Err() != nil: // already reported
	case cfg.Policy == "":
		d.skip("policy", "no RELAY_POLICY, so every request goes to a person in the default channel")
	default:
		d.pass("policy", rules.Summary())
	}
	if rules != nil {
		for _, warning := range rules.Warnings(time.Now()) {
			d.line("warn", "policy", warning)
		}
	}
	d.checkAddresses()
	d.checkDatabase(ctx)
	d.checkChats(ctx, rules, options.Post)
	d.checkGate(ctx, rules)
	d.checkDoor(rules)
	d.checkSignIn(ctx, rules, options.SignIn)
}

// checkDoor says whether any agent can ask through /ask. The policy has checked what that takes.
func (d *doctor) checkDoor(rules *policy.Policy) {
	switch {
	case rules == nil || d.cfg.Policy == "":
	case rules.HasKeys():
		d.pass("ask", "agents with a key can ask at "+d.cfg.PublicURL+ask.Path+"; `relay-ask check` tries it from an agent's machine")
	case d.cfg.NobodyCanAsk(rules) != "":
		d.fail("ask", d.cfg.NobodyCanAsk(rules), "")
	}
}

// checkGate probes each of Gate's addresses. rules is nil if the policy did not load.
func (d *doctor) checkGate(ctx context.Context, rules *policy.Policy) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// The relay never calls Gate unless it watches or decides.
	calls := d.cfg.GateWatch || d.cfg.GateOwnPage || rules != nil && rules.Decides(approval.SourceGate)
	for _, check := range d.clients.Gate.Check(ctx) {
		switch text := check.Address + ": " + check.Detail; {
		case check.Result == gate.CheckPassed:
			d.pass("gate", text)
		case check.Result == gate.CheckInconclusive || !calls:
			d.skip("gate", text)
		default:
			d.fail("gate", text, check.Fix)
		}
	}
}
