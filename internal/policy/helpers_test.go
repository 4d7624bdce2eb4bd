package policy_test

import "gaterelay/internal/testing/policytest"

var (
	target      = policytest.Target
	environment = policytest.Environment
	mustParse   = policytest.MustParse
	gate        = policytest.Gate
	wardcell    = policytest.Wardcell
	by          = policytest.By
)
