package server

import (
	"context"

	"gaterelay/internal/approval"
	"gaterelay/internal/review"
	"gaterelay/internal/seal"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/journal"
	"gaterelay/relay/outbox"
	"gaterelay/relay/pollguard"
)

// sources are those of the guards in startEngine, whose metrics exist from the start.
var sources = []approval.Source{approval.SourceGate, approval.SourceWardcell, approval.SourceAsk}

// engine is a Relay with the parts of it that the server uses too. All are made anew
// each time that this process becomes the active relay.
type engine struct {
	*relay.Relay
	outbox   *outbox.Outbox
	wardcell *pollguard.Guard
	door     *pollguard.Guard
}

// polledEngine is the engine as one asker that polls uses it.
type polledEngine struct {
	*relay.Relay
	*pollguard.Guard
}

// startEngine starts from what the store holds. Previous is this process's last engine, or nil.
func (s *Server) startEngine(ctx context.Context, store journal.Store, previous *engine) (e *engine, err error) {
	var previousOutbox *outbox.Outbox
	if previous != nil {
		previousOutbox = previous.outbox
	}
	polling := pollguard.Config{MaxQuestions: s.cfg.MaxPending, Stopping: s.stopping}
	e = &engine{
		outbox:   outbox.New(s.clients.Chats, previousOutbox),
		wardcell: pollguard.New(pollguard.Wardcell{}, polling),
		door:     pollguard.New(pollguard.Door{AgentOf: s.agentOf}, polling),
	}
	gate := gateguard.New(gateguard.Config{Client: s.clients.Gate, Watch: s.cfg.GateWatch})
	e.Relay, err = relay.Start(ctx, relay.Config{
		Policy:        func() relay.Policy { return s.policy.Current() },
		Outbox:        e.outbox,
		Guards:        []relay.Guard{gate, e.wardcell, e.door},
		Observer:      s.metrics,
		Log:           s.log,
		IssueLink:     review.Issuer(s.cfg.PublicURL),
		AlwaysOwnPage: s.cfg.GateOwnPage,
		HashKey:       seal.Derive(s.sealKey, "call keys"),
	}, store)
	return e, err
}

// agentOf names the agent that has a key under the policy in force, or returns "".
func (s *Server) agentOf(keyHash approval.TokenDigest) string {
	agent, _ := s.policy.Current().AgentOfKeyHash(keyHash)
	return agent
}
