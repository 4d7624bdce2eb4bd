package e2e_test

import (
	"strings"
	"testing"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/rig"
	"gaterelay/internal/wardcell"
)

func TestUseOfAPreviousSecretIsCountedAndLoggedOnce(t *testing.T) {
	t.Parallel()
	const nextGate, nextWardcell, notice = "the-next-secret-of-gate", "the-next-secret-of-wardcell", "still uses the previous secret"
	s := newWardcellSite(t)
	old, oldSigning := s.addGate(gatesim.Config{}), s.addGate(gatesim.Config{HMAC: true})
	rotated := s.addGate(gatesim.Config{Secret: nextGate})
	s.env = s.env.With(rig.Env{
		"RELAY_GATE_SECRET": nextGate, "RELAY_GATE_SECRET_PREVIOUS": gateSecret,
		"RELAY_WARDCELL_SECRET": nextWardcell, "RELAY_WARDCELL_SECRET_PREVIOUS": wardcellSecret,
		"RELAY_METRICS_LISTEN": freeAddress(t),
	})
	s.serve()
	metrics := func() string { return anyone(t).open("http://" + s.env["RELAY_METRICS_LISTEN"] + "/metrics").body }
	callAsPlugin := func(secret string) {
		anyone(t).with("Authorization", "Bearer "+secret).call("POST", s.url+wardcell.PathEnd, "{}")
	}

	rotated.raise(riskyCall)
	callAsPlugin(nextWardcell)
	callAsPlugin("neither-of-the-two-secrets")
	contains(t, metrics(), `relay_previous_secret_total{source="gate"} 0`, `relay_previous_secret_total{source="wardcell"} 0`)

	old.raise(riskyCall)
	oldSigning.raise(riskyCall)
	callAsPlugin(wardcellSecret)
	contains(t, metrics(), `relay_previous_secret_total{source="gate"} 2`, `relay_previous_secret_total{source="wardcell"} 1`)
	awaitOutput(t, s.relay, "RELAY_WARDCELL_SECRET_PREVIOUS")
	contains(t, s.relay.Output(), "RELAY_GATE_SECRET_PREVIOUS")
	equal(t, "notices", strings.Count(s.relay.Output(), notice), 2)
	lacks(t, s.relay.Output(), gateSecret, wardcellSecret)
}
