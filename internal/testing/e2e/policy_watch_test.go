package e2e_test

import (
	"os"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
)

func TestAWatchedPolicyRefusesWhatIsAlreadyOpen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate := s.addGate(gatesim.Config{})
	s.setPolicy("rules: []")
	s.env["RELAY_POLICY_WATCH"] = "true"
	s.serve()
	open := gate.raise(riskyCall)
	check(t, os.Rename(writeFile(t, "next.yaml", "rules: [{name: no-sql, match: {tool: run_sql}, decide: deny}]"), s.env["RELAY_POLICY"]))
	awaitOutput(t, s.relay, "policy reloaded")
	open.heard(approval.Deny, "rule:no-sql")
}
