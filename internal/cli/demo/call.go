package demo

import (
	"context"
	"fmt"
	"time"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/policy"
	"gaterelay/internal/policy/trial"
	"gaterelay/internal/wardcell"
)

// playCall raises the operator's own call, through their policy and channels. Nothing of
// their deployment is touched but chat: the guard is a stand-in, and the database new.
func (d *demo) playCall(ctx context.Context) error {
	if d.options.Call.Network != nil {
		return d.playWardcellCall(ctx)
	}
	standIn, err := d.startWithGate(ctx)
	if err != nil {
		return err
	}
	explanation, err := d.explainCall("Gate")
	if err != nil {
		return err
	}
	if len(explanation.Route.Approvers) > 0 && explanation.Verdict == policy.Ask {
		d.say("The demo has no sign-in, so the link leads to the stand-in's page, where you can decide in the approvers' place.")
	}

	call := d.options.Call
	raised, _, err := standIn.Raise(ctx, gatesim.Ticket{Tool: call.Tool, Agent: call.Agent, Run: call.Run, Findings: call.Findings, Preview: call.Preview})
	if err != nil {
		return errNoCard
	}
	verdict, err := raised.Wait(ctx)
	if err != nil {
		return err
	}
	d.settle(ctx)
	d.say("The agent heard: %s", describeVerdict(verdict))
	return nil
}

func (d *demo) playWardcellCall(ctx context.Context) error {
	call := d.options.Call
	cfg := d.enableWardcell(call.Agent)
	if err := d.startRelay(ctx); err != nil {
		return err
	}
	explanation, err := d.explainCall("wardcell")
	if err != nil {
		return err
	}
	asking, endRun := context.WithCancel(ctx)
	defer endRun()
	// wardcell has no page of its own, and the relay's would turn everyone away.
	if len(explanation.Route.Approvers) > 0 && explanation.Verdict == policy.Ask {
		d.undecidable.Store(true)
		go func() {
			for asking.Err() == nil && !d.cardIsUp.Load() {
				time.Sleep(50 * time.Millisecond)
			}
			endRun()
		}()
	}

	n := call.Network
	answer, err := d.askPlugin(asking, cfg, wardcell.Destination{Host: n.Host, Port: n.Port, Protocol: n.Protocol, Method: n.Method, Path: n.Path, Zone: n.Zone})
	switch {
	case d.undecidable.Load() && d.cardIsUp.Load():
		d.settle(ctx)
		d.say("Only the route's approvers may decide this, and the demo has no sign-in. So it ends with the card.")
		return nil
	case err != nil:
		return err
	case explanation.Verdict == policy.Ask && !d.cardIsUp.Load():
		return errNoCard
	}
	d.settle(ctx)
	d.say("wardcell heard: %s", answer)
	return nil
}

// explainCall tells what the policy makes of the call, as `relay policy test` does.
func (d *demo) explainCall(guard string) (policy.Explanation, error) {
	if d.options.Policy == "" {
		d.say("This is the real relay, with a stand-in for %s. RELAY_POLICY is not set, so there are no rules.", guard)
	} else {
		d.say("This is the real relay with %s, and a stand-in for %s.", d.options.Policy, guard)
	}
	fmt.Fprintln(d.out)
	explanation := d.rules.Current().Explain(d.options.Call, time.Now())
	return explanation, trial.Explain(d.out, d.options.Call, explanation)
}
