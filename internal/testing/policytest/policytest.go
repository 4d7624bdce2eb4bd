// Package policytest makes policies and questions for the tests of rules.
package policytest

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/hostname"
	"gaterelay/internal/policy"
)

// Target is a channel and whom to ping there.
func Target(platform, channel string, mentions ...string) approval.Target {
	return approval.Target{Destination: approval.Destination{Platform: platform, Channel: channel}, Mentions: mentions}
}

// Environment has every feature on.
func Environment() policy.Environment {
	parse := func(s string) (string, error) {
		if strings.Contains(s, " ") {
			return "", errors.New("not an id")
		}
		return s, nil
	}
	platform := policy.Platform{Configured: true, ParseChannel: parse, ParseMention: parse}
	return policy.Environment{
		Default:   []approval.Target{Target("slack", "C0MAIN")},
		Platforms: map[string]policy.Platform{"slack": platform, "discord": platform},
		Approvers: []string{"group:ops"},
		SignIn:    true, Gate: true, GateOwnPage: true, Wardcell: true, SignInGroups: true,
	}
}

// MustParse reads a policy under Environment, or fails the test.
func MustParse(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("policy.yaml", []byte(text), Environment())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Gate is a question from Gate, by the agent "bot".
func Gate(tool, preview string, findings ...string) *approval.Question {
	q := &approval.Question{Source: approval.SourceGate, Agent: "bot", Tool: tool, Preview: preview, Outcomes: []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun}}
	for _, id := range findings {
		q.Findings = append(q.Findings, approval.Finding{RuleID: id})
	}
	return q
}

// Ask is a question through the door, by the agent "laptop".
func Ask(tool, arguments string) *approval.Question {
	return &approval.Question{Source: approval.SourceAsk, Agent: "laptop", Tool: tool, Preview: arguments, Outcomes: []approval.Outcome{approval.Approve, approval.Deny}}
}

// Wardcell is a question from the sandbox "box". Without a method it is about a tcp connection.
func Wardcell(method, host string, port int, path string) *approval.Question {
	normal, _ := hostname.Normal(host)
	network := &approval.Network{Host: cmp.Or(normal, host), Port: port, Protocol: "http", Method: method, Path: path}
	if method == "" {
		network.Protocol = "tcp"
	}
	return &approval.Question{Source: approval.SourceWardcell, Agent: "box", Network: network, Outcomes: []approval.Outcome{approval.Once, approval.AlwaysHost, approval.Deny}}
}

// By sets the agent of a question.
func By(agent string, q *approval.Question) *approval.Question {
	q.Agent = agent
	return q
}
