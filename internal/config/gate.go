package config

import (
	"errors"
	"strconv"
	"strings"
	"sync/atomic"

	"gaterelay/internal/gate"
)

// Gate is how Gate's webhooks are taken, and how Gate is called.
type Gate struct {
	Secret, PreviousSecret string
	SecretHeader           string
	Addresses              gate.Addresses
	Authorization          func() string // nil for none
	Watch                  bool
	OwnPage                bool
}

func (r *reader) gate() Gate {
	secret := setting{"RELAY_GATE_SECRET", r.GateSecret}
	previous := setting{"RELAY_GATE_SECRET_PREVIOUS", r.GateSecretPrevious}
	addresses := setting{"RELAY_GATE_URL", r.GateURL}
	g := Gate{
		Secret:         r.sharedSecret(secret),
		PreviousSecret: r.sharedSecret(previous),
		SecretHeader:   parse(r, "RELAY_GATE_SECRET_HEADER", r.GateSecretHeader, "", headerName),
		Addresses:      parse(r, addresses.name, addresses.value, gate.Addresses{}, gate.ParseAddresses),
		Authorization:  r.authorization(),
		Watch:          parse(r, "RELAY_GATE_WATCH", strings.ToLower(r.GateWatch), true, boolean),
		OwnPage:        r.oneOf("RELAY_GATE_REVIEW", r.GateReview, "gate", "relay") == "relay",
	}
	r.needs(addresses, secret)
	r.needs(secret, addresses, previous, setting{"RELAY_GATE_AUTHORIZATION", r.GateAuthorization},
		setting{"RELAY_GATE_SECRET_HEADER", r.GateSecretHeader})
	if g.OwnPage && r.GateSecretHeader == "" {
		r.fail("RELAY_GATE_SECRET_HEADER", "is needed with RELAY_GATE_REVIEW=relay, to carry the inbound secret; `relay doctor --wait` finds it")
	}
	if strings.EqualFold(g.SecretHeader, "Authorization") && r.GateAuthorization != "" {
		r.fail("RELAY_GATE_AUTHORIZATION", "cannot be set while RELAY_GATE_SECRET_HEADER is Authorization: they need the same header")
	}
	return g
}

// authorization reads its file for each call, since such tokens are often short-lived.
// While the file is being replaced, the last good value stands.
func (r *reader) authorization() func() string {
	const name = "RELAY_GATE_AUTHORIZATION"
	value, path := parse(r, name, r.GateAuthorization, "", oneLine), secretFile(name)
	if value == "" {
		return nil
	}
	var last atomic.Pointer[string]
	last.Store(&value)
	return func() string {
		if path != "" {
			if fresh, err := readSecret(path); err == nil {
				last.Store(&fresh)
			}
		}
		return *last.Load()
	}
}

func boolean(value string) (bool, error) {
	b, err := strconv.ParseBool(value)
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}
