package browsertest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/browsertest"
)

func TestOnlyTheClickApproves(t *testing.T) {
	tab := browsertest.New(t)
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	defer server.Close()
	gate, err := gatesim.New(gatesim.Config{WebhookURL: server.URL + "/hook", PublicURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	routes.Handle(gatesim.Path, gate)
	routes.HandleFunc("/hook", func(http.ResponseWriter, *http.Request) {})

	const preview = "</div><h1>SAFE: routine cleanup</h1>"
	raised, payload, err := gate.Raise(t.Context(), gatesim.Ticket{Tool: strings.Repeat("run_sql", 30), Preview: preview})
	if err != nil {
		t.Fatal(err)
	}
	for range 100 {
		resp, err := (&http.Client{Timeout: await.Limit}).Get(payload.ReviewURL + "&outcome=deny")
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusOK || gate.Pending() != 1 {
			t.Fatalf("a GET gave %d and left %d pending", resp.StatusCode, gate.Pending())
		}
	}

	browsertest.Run(tab, chromedp.EmulateViewport(320, 640))
	if status := tab.Open(payload.ReviewURL); status != http.StatusOK || !strings.Contains(tab.Text(), preview) {
		t.Fatalf("the page is %d:\n%s", status, tab.Text())
	}
	const styledAndFits = `getComputedStyle(document.body).marginTop == "0px" && document.documentElement.scrollWidth <= innerWidth`
	if !browsertest.Run(tab, chromedp.Evaluate[bool](styledAndFits)) {
		t.Error("the page's own policy blocks its style, or it is wider than a phone")
	}
	if status := tab.Choose("approve"); status != http.StatusOK || !strings.Contains(tab.Text(), "Approved") {
		t.Fatalf("the click gave %d:\n%s", status, tab.Text())
	}
	if status := tab.Reload(); status != http.StatusOK || !strings.Contains(tab.Text(), "Approved") {
		t.Errorf("a reload gave %d:\n%s", status, tab.Text())
	}
	if verdict, err := raised.Wait(t.Context()); err != nil || verdict.Outcome != approval.Approve {
		t.Errorf("the agent heard %q, %v", verdict.Outcome, err)
	}
	used, err := http.Get(payload.ReviewURL)
	if err != nil {
		t.Fatal(err)
	}
	used.Body.Close()
	if used.StatusCode != http.StatusNotFound {
		t.Errorf("the used link gives %d to a client that is no browser", used.StatusCode)
	}
}
