package trial_test

import "gaterelay/internal/testing/policytest"

var (
	ask       = policytest.Ask
	mustParse = policytest.MustParse
	gate      = policytest.Gate
	wardcell  = policytest.Wardcell
	by        = policytest.By
)
