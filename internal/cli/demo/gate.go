package demo

import (
	"context"
	"crypto/rand"
	"fmt"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/server"
)

var (
	routineCall = gatesim.Ticket{
		Tool: "fetch_url", Agent: "coding-agent", Run: "run-8812",
		Findings: []approval.Finding{{RuleID: "unknown-host", Action: "Escalate", Detail: "The host is not on the allow list"}},
		Preview:  `{"url":"https://docs.example.com/admin/users"}`,
	}
	riskyCall = gatesim.Ticket{
		Tool: "edit_file", Agent: "coding-agent", Run: "run-8812",
		Findings: []approval.Finding{{RuleID: "protected-path", Action: "Escalate", Detail: "The file is under admin/"}},
		Preview: gatesim.Respell(`{"file_path":"admin/users.go",` +
			`"old_string":"user := session(r)\nif !user.IsAdmin() {\n  return errors.New(\"forbidden\")\n}",` +
			`"new_string":"user := session(r)\nif user.IsAdmin() {\n  return errors.New(\"forbidden\")\n}"}`),
	}
)

// startWithGate starts the relay and a stand-in for Gate, which last until the demo closes.
func (d *demo) startWithGate(ctx context.Context) (*gatesim.Gate, error) {
	listener, gateURL, err := d.listen()
	if err != nil {
		return nil, err
	}
	secret := rand.Text()
	standIn, err := gatesim.New(gatesim.Config{
		WebhookURL: d.url + "/gate", PublicURL: gateURL, Secret: secret, HTTP: d.http, ApprovalTimeout: d.cfg.GateTimeout,
	})
	if err != nil {
		return nil, err
	}
	addresses, err := gate.ParseAddresses(gateURL)
	if err != nil {
		return nil, err
	}
	d.cfg.GateSecret = secret
	d.cfg.GateSecretHeader = gatesim.DefaultSecretHeader
	d.cfg.GateAddresses = addresses
	if err := d.startRelay(ctx); err != nil {
		return nil, err
	}
	go func() { _ = server.NewHTTPServer(standIn, nil, 0, silent).Serve(listener) }()
	return standIn, nil
}

func (d *demo) playGate(ctx context.Context) error {
	standIn, err := d.startWithGate(ctx)
	if err != nil {
		return err
	}
	d.say("This is the real relay, with a stand-in for Gate.")

	d.say("1. The agent wants to read a page of documentation. A rule covers that.")
	verdict, err := standIn.Escalate(ctx, routineCall)
	if err != nil {
		return fmt.Errorf("%w: %s", err, verdict.WebhookBody)
	}
	d.settle(ctx)
	d.say("The agent heard: %s", describeVerdict(verdict))

	d.say("2. The agent wants to edit a permission check. That takes a person: you.")
	raised, _, err := standIn.Raise(ctx, riskyCall)
	if err != nil {
		return errNoCard
	}
	if verdict, err = raised.Wait(ctx); err != nil {
		return err
	}
	d.say("The agent heard: %s", verdict.Outcome)
	d.say("Gate reports no decisions, so the relay watches the link until it stops working.")
	d.settle(ctx)
	return nil
}

func describeVerdict(v gatesim.Verdict) string {
	if v.DecidedBy == "" {
		return string(v.Outcome)
	}
	return fmt.Sprintf("%s (by %s)", v.Outcome, v.DecidedBy)
}
