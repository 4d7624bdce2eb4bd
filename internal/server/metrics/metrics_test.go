package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/server/metrics"
	"gaterelay/relay"
)

// A grant answers in milliseconds, and would make people look far quicker than they are.
func TestTimeToDecisionCountsEachKindOfAuthorApart(t *testing.T) {
	ana := []relay.Vote{{By: "ana@example.com"}}
	decisions := map[string]*relay.Decision{
		"person": {Votes: ana},
		"rule":   {Rule: "reads"},
		"grant":  {Votes: ana, Standing: relay.Grant},
		"block":  {Votes: ana, Standing: relay.Block},
	}
	m := metrics.New(nil, nil, func() *relay.Relay { return nil })
	for _, d := range decisions {
		m.Closed(relay.SourceGate, &relay.Status{State: relay.Decided, Decision: d}, time.Second)
	}
	scrape := httptest.NewRecorder()
	m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for by := range decisions {
		if want := `relay_time_to_decision_seconds_count{by="` + by + `",source="gate"} 1` + "\n"; !strings.Contains(scrape.Body.String(), want) {
			t.Errorf("the metrics lack %q", want)
		}
	}
}
