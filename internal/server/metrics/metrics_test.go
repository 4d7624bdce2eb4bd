package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/server/metrics"
	"gaterelay/relay"
)

// A grant answers in milliseconds, and would make people look far quicker than they are.
func TestTimeToDecisionCountsEachKindOfAuthorApart(t *testing.T) {
	ana := []approval.Vote{{By: "ana@example.com"}}
	decisions := map[string]*approval.Decision{
		"person": {Votes: ana},
		"rule":   {Rule: "reads"},
		"grant":  {Votes: ana, Standing: approval.Grant},
		"block":  {Votes: ana, Standing: approval.Block},
	}
	m := metrics.New(nil, nil, func() *relay.Relay { return nil })
	for _, d := range decisions {
		m.Closed(approval.SourceGate, &approval.Status{State: approval.Decided, Decision: d}, time.Second)
	}
	scrape := httptest.NewRecorder()
	m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for by := range decisions {
		if want := `relay_time_to_decision_seconds_count{by="` + by + `",source="gate"} 1` + "\n"; !strings.Contains(scrape.Body.String(), want) {
			t.Errorf("the metrics lack %q", want)
		}
	}
}
