package handler

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/hostname"
	"gaterelay/internal/wardcell"
)

// Limits in bytes. A longer field is refused, never cut: a reviewer must see all
// of what an approval grants.
const (
	maxName = 255
	maxPath = 8 << 10
)

// httpMethod is a token of RFC 9110, no longer than any registered method needs.
var httpMethod = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]{1,24}$")

// newQuestion validates an Ask and converts it. Its errors are logged, so they quote no field.
func newQuestion(ask wardcell.Ask, expiresAt time.Time) (approval.Question, error) {
	to := ask.Destination
	host, err := hostname.Normal(to.Host)
	err = cmp.Or(err, check(ask))
	if err != nil {
		return approval.Question{}, fmt.Errorf("the question cannot be asked: %w", err)
	}
	outcomes := []approval.Outcome{approval.Once, approval.AlwaysRequest, approval.AlwaysHost, approval.Deny}
	if to.Protocol == wardcell.ProtocolTCP {
		// wardcell would widen an "always this request" to the whole host.
		outcomes = []approval.Outcome{approval.Once, approval.AlwaysHost, approval.Deny}
	}
	return approval.Question{
		ID:     questionID(ask.Ticket),
		Source: approval.SourceWardcell,
		Agent:  ask.Sandbox,
		Run:    runID(ask.Run),
		Network: &approval.Network{
			Host:     host,
			Domain:   domainForChat(host),
			Port:     to.Port,
			Protocol: to.Protocol,
			Method:   to.Method,
			Path:     to.Path,
			Zone:     to.Zone,
		},
		Outcomes:  outcomes,
		ExpiresAt: expiresAt,
	}, nil
}

func check(ask wardcell.Ask) error {
	to := ask.Destination
	switch {
	case ask.Sandbox == "" || len(ask.Sandbox) > maxName:
		return fmt.Errorf("RELAY_SANDBOX_NAME must have 1 to %d bytes", maxName)
	case len(to.Zone) > maxName:
		return fmt.Errorf("the zone is over %d bytes", maxName)
	case to.Port < 1 || to.Port > 65535:
		return errors.New("the port is not between 1 and 65535")
	case to.Protocol == wardcell.ProtocolTCP:
		if to.Method != "" || to.Path != "" {
			return errors.New("a tcp connection cannot have a method or a path")
		}
	case to.Protocol != wardcell.ProtocolHTTP:
		return errors.New(`the protocol is neither "http" nor "tcp"`)
	case !httpMethod.MatchString(to.Method):
		return errors.New("the method is not an HTTP method of up to 24 characters")
	case to.Path == "" || len(to.Path) > maxPath:
		return fmt.Errorf("the path must have 1 to %d bytes", maxPath)
	}
	return nil
}

// TrialQuestion returns the question that a sandbox would ask about a destination, in
// order to try a policy on it. It has no id, run or deadline, which only a real ask has.
func TrialQuestion(sandbox string, to wardcell.Destination) (approval.Question, error) {
	question, err := newQuestion(wardcell.Ask{Sandbox: sandbox, Destination: to}, time.Time{})
	question.ID, question.Run = "", ""
	return question, err
}

// runID names a run in public. It is long enough that nobody can find a second key
// with the same name, and so end the run or share its "always".
func runID(run wardcell.Run) string {
	sum := sha256.Sum256([]byte("run " + run.Key))
	return hex.EncodeToString(sum[:10])
}

// questionID is the same for every repeat of a ticket, and does not reveal the run's key.
func questionID(ticket wardcell.Ticket) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "question %d %s", ticket.Number, ticket.Key))
	return "w-" + hex.EncodeToString(sum[:12])
}
