// Package pictures_test draws the README's pictures from the product's real output.
package pictures_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"html/template"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/review"
	"gaterelay/internal/testing/browsertest"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/slack"
)

var update = flag.Bool("update", false, "write the pictures to docs/pictures")

func example() approval.Request {
	return approval.Request{
		Question: approval.Question{
			ID: "5b2f90c4", Source: approval.SourceGate, Guard: gateguard.Presenter{}, Tool: "run_sql", Agent: "support-agent", Run: "run-8812",
			Findings:  []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "DELETE without WHERE in statement 2"}},
			Preview:   "SELECT count(*) FROM invoices;\nDELETE FROM invoices",
			Outcomes:  []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun},
			ExpiresAt: time.Now().Add(30 * time.Minute),
		},
		Route:   &approval.Route{},
		Secrets: approval.Secrets{Link: "https://relay.example.com/review/5b2f90c4?t=example"},
		Status:  approval.Status{State: approval.Open},
	}
}

// element is a node of Slack's rich text.
type element struct {
	Type, Text, Fallback, Range string
	Style                       struct{ Bold, Code bool }
	Elements                    []element
}

var chatPage = template.Must(template.New("page").Parse(`<!doctype html><meta charset=utf-8>
<style>
body { margin: 0; font: 15px/1.55 system-ui, sans-serif; color: #1d1c1d; background: #fff }
main { padding: 4px 16px } article { padding: 14px 0 } article + article { border-top: 1px solid #ddd }
header { font-weight: 800 } div { white-space: pre-wrap } a { color: #1264a3 }
mark { background: #fcf1c7; border-radius: 3px; padding: 0 2px }
code, pre { font: 12.5px/1.5 monospace; background: #f7f7f7; border: 1px solid #ddd; border-radius: 4px }
code { padding: 1px 3px; color: #b0103d } pre { margin: 5px 0; padding: 8px; white-space: pre-wrap }
</style>
<main>{{range .}}<article><header>Gate Relay</header>{{range .}}{{template "node" .}}{{end}}</article>{{end}}</main>
{{define "children"}}{{range .Elements}}{{template "node" .}}{{end}}{{end}}
{{define "node"}}
{{- if eq .Type "rich_text_preformatted"}}<pre>{{template "children" .}}</pre>
{{- else if .Elements}}<div>{{template "children" .}}</div>
{{- else if eq .Type "link"}}<a>{{.Text}}</a>
{{- else if eq .Type "broadcast"}}<mark>@{{.Range}}</mark>
{{- else if .Style.Bold}}<b>{{.Text}}</b>
{{- else if .Style.Code}}<code>{{.Text}}</code>
{{- else}}{{.Text}}{{.Fallback}}{{end}}
{{- end}}`))

// edit is a coding agent's call, which takes one character out of a permission check.
func edit() approval.Request {
	const check = `user := session(r)\nif %suser.IsAdmin() {\n  return errForbidden\n}`
	r := example()
	r.ID, r.Tool, r.Agent = "9c41d8a7", "edit_file", "coding-agent"
	r.Findings = []approval.Finding{{RuleID: "protected-path"}}
	r.Preview = fmt.Sprintf(`{"file_path":"admin/users.go","old_string":"`+check+`","new_string":"`+check+`"}`, "!", "")
	return r
}

func refund(n int, amount string) approval.Request {
	r := example()
	r.ID, r.Tool, r.Agent = fmt.Sprintf("%08x", 0x7c0e11b2+n*0x1234567), "refund", "billing-agent"
	r.Findings = []approval.Finding{{RuleID: "payment"}}
	r.Preview = gatesim.Respell(fmt.Sprintf(`{"order":%d,"reason":"The customer says that the parcel didn't arrive, and asks for their money back","amount":%s,"currency":"EUR"}`, 88213+n*37, amount))
	r.Secrets.Link = "https://agents.example.com/approvals/" + r.ID + "?t=example"
	return r
}

func TestCardPicture(t *testing.T) {
	decided := refund(0, "9800")
	decided.Secrets = approval.Secrets{}
	decided.Status = approval.Status{State: approval.Decided, Decision: &approval.Decision{Outcome: approval.Deny, Votes: []approval.Vote{{By: "lead@example.com"}}, Result: approval.Taken}}
	drawChat(t, "card.png", "it removes !",
		approval.Message{Kind: approval.Ask, Requests: []approval.Request{edit()}, Mentions: []string{"here"}},
		approval.Message{Kind: approval.Ask, Requests: []approval.Request{decided}})
}

func TestDigestPicture(t *testing.T) {
	var requests []approval.Request
	for i := range 25 {
		r := example()
		r.ID, r.Tool, r.Agent, r.Preview = fmt.Sprintf("%08x", 0x3fa85f64+i*0x1234567), "run_shell", "deploy-agent", "rm -rf ./bin"
		if r.Findings, r.Call[0] = []approval.Finding{{RuleID: "destructive"}}, 1; i == 17 {
			r.Preview, r.Call[0] = "kubectl delete namespace prod", 2
		}
		r.Secrets.Link = "https://agents.example.com/approvals/" + r.ID + "?t=example"
		r.Examine()
		requests = append(requests, r)
	}
	var refunds []approval.Request
	for n, amount := range []string{"19.90", "45", "12.50", "9800", "30", "8.75"} {
		refunds = append(refunds, refund(n, amount))
	}
	drawChat(t, "digest.png", "4. amount: 9800",
		approval.Message{Kind: approval.Ask, Requests: refunds, Mentions: []string{"here"}},
		approval.Message{Kind: approval.Ask, Requests: requests})
}

// drawChat shows what the Slack adapter sends, in an imitation of Slack's style.
func drawChat(t *testing.T, name, want string, posts ...approval.Message) {
	fake := chatfake.NewSlack(chatfake.Options{NoRateLimits: true})
	client := slack.New(slack.Config{Token: "token", HTTP: chatfake.Client(fake)})
	var messages [][]element
	for i, message := range posts {
		if _, _, err := client.Post(t.Context(), "C0APPROVALS", message); err != nil {
			t.Fatal(err)
		}
		form, _ := url.ParseQuery(fake.Messages()[i].Raw)
		var blocks []element
		if err := json.Unmarshal([]byte(form.Get("blocks")), &blocks); err != nil {
			t.Fatal(err)
		}
		messages = append(messages, blocks)
	}
	var page bytes.Buffer
	if err := chatPage.Execute(&page, messages); err != nil {
		t.Fatal(err)
	}
	show := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page.Bytes()) })
	draw(t, name, show, "/", want)
}

// oneRequest is an engine that holds only the edit.
type oneRequest struct{ review.Relay }

func (oneRequest) Revisit(context.Context, relay.Ballot) (relay.View, error) {
	r := edit()
	r.Findings[0].Action, r.Findings[0].Detail, r.Preview = "Escalate", "The file is under admin/", gatesim.Respell(r.Preview)
	return relay.View{Request: r, May: relay.Offers{Outcomes: r.Outcomes}}, nil
}

func TestReviewPagePicture(t *testing.T) {
	router := mux.NewRouter().UseEncodedPath()
	review.NewHandler(review.Config{Relay: oneRequest{}, PublicURL: "https://relay.example.com"}).Mount(router)
	draw(t, "review-page.png", router, "/review/9c41d8a7?t=example", "user.IsAdmin()")
}

// draw shows a page as on a phone, which it must fit.
func draw(t *testing.T, name string, h http.Handler, path, want string) {
	server := httptest.NewServer(h)
	defer server.Close()
	tab := browsertest.New(t)
	browsertest.Run(tab, chromedp.EmulateViewport(420, 300, chromedp.EmulateScale(2)))
	tab.Open(server.URL + path)
	tab.Settle()
	if text := tab.Text(); !strings.Contains(text, want) {
		t.Errorf("the page lacks %q:\n%s", want, text)
	}
	if browsertest.Run(tab, chromedp.Evaluate[bool]("document.documentElement.scrollWidth > innerWidth")) {
		t.Error("the page scrolls sideways")
	}
	save(t, name, browsertest.Run(tab, chromedp.FullScreenshot(100)))
}

func save(t *testing.T, name string, picture []byte) {
	if *update {
		if err := os.WriteFile("../../../docs/pictures/"+name, picture, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
