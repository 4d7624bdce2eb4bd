package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"gaterelay/internal/gate/gatesim"
)

// A visitor sends "Connection: close", as some proxies do.
func TestARefusalReachesACallerThatIsStillSending(t *testing.T) {
	t.Parallel()
	s, large := newSite(t), strings.Repeat("a", 8<<20)
	s.addGate(gatesim.Config{})
	s.serve()
	for path, want := range map[string]int{"/nowhere": http.StatusNotFound, "/gate": http.StatusUnauthorized} {
		for range 20 {
			equal(t, path, anyone(t).call(http.MethodPost, s.url+path, large).status, want)
		}
	}
}
