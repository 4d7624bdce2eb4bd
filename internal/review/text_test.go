package review_test

import (
	"encoding/base64"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/review"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/pollguard"
)

func pageOf(q approval.Question) review.Page {
	return review.Page{Token: "TOKEN", AskReason: true, View: relay.View{Request: approval.Request{Question: q}, May: relay.Offers{Outcomes: q.Outcomes}}}
}

func gatePage() review.Page {
	return pageOf(approval.Question{
		Source: approval.SourceGate, Guard: gateguard.Presenter{}, Tool: "run_sql", Agent: "support-agent", Run: "run-8812",
		Findings: []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "DELETE without WHERE in statement 2"}},
		Preview:  "SELECT count(*) FROM invoices;\nDELETE FROM invoices",
		Outcomes: []approval.Outcome{approval.Approve, approval.Deny, approval.StopRun}, ExpiresAt: time.Now().Add(30 * time.Minute),
	})
}

func wardcellPage(n approval.Network, outcomes ...approval.Outcome) review.Page {
	return pageOf(approval.Question{
		Source: approval.SourceWardcell, Guard: pollguard.Wardcell{}, Agent: "build-7", Network: &n, Outcomes: outcomes, ExpiresAt: time.Now().Add(24 * time.Hour),
	})
}

func render(p review.Page) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	review.WritePage(w, http.StatusOK, p)
	return w
}

func TestTextStaysText(t *testing.T) {
	const evil = "</textarea></code><h1 x=\"'>SAFE\u202e\u200b\x1b[2K"
	gate := gatePage()
	q := &gate.Question
	q.Tool, q.Agent, q.Run, q.Preview = evil, evil, evil, evil
	q.Findings = []approval.Finding{{RuleID: evil, Action: evil, Detail: evil}}
	gate.Visitor, gate.Reason, gate.Notices = &review.Account{Name: evil}, evil, []review.Notice{{Title: evil, Text: evil}}
	gate.Route, gate.Votes = &approval.Route{Quorum: 2, Approvers: []string{evil + "2"}}, []approval.Vote{{By: evil, Note: evil}}
	network := wardcellPage(approval.Network{Host: evil, Protocol: evil, Method: evil, Path: evil, Zone: evil}, approval.Once)

	for _, p := range []review.Page{gate, network} {
		body := render(p).Body.String()
		if strings.Count(body, "<h1") != 1 || strings.ContainsAny(body, "\u202e\u200b\x1b") ||
			!strings.Contains(body, "&lt;/textarea&gt;") || !strings.Contains(body, "Hidden characters") {
			t.Errorf("hostile text is not shown as text:\n%s", body[strings.Index(body, "<body>"):])
		}
	}
}

func TestHiddenCharactersInAFindingAreFlagged(t *testing.T) {
	p := gatePage()
	p.Findings[0].Detail += "\u202e"
	if !strings.Contains(render(p).Body.String(), "Hidden characters") {
		t.Error("the page gives no warning")
	}
}

func TestReasonKeepsItsLinesAndStaysText(t *testing.T) {
	w := httptest.NewRecorder()
	review.WriteResult(w, http.StatusOK, review.Result{Facts: []review.Fact{{Name: "Request", Value: "a\nb"}}, Reason: "not <b>\ntoday"})
	for _, want := range []string{`<dd>a\nb</dd>`, "<dd>not &lt;b&gt;\ntoday</dd>"} {
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestNothingIsCut(t *testing.T) {
	p := gatePage()
	p.Preview = strings.Repeat("curl https://example.com/a?b=c+d\n", 20_000)
	p.Tool = strings.Repeat("t", 10_000)
	body := html.UnescapeString(anyTag.ReplaceAllString(foldLabel.ReplaceAllString(render(p).Body.String(), ""), ""))
	if !strings.Contains(body, p.Preview) || !strings.Contains(body, p.Tool) {
		t.Error("text is missing from the page")
	}
}

func TestHostInBothSpellings(t *testing.T) {
	body := page{ResponseRecorder: render(wardcellPage(approval.Network{Host: "xn--bcher-kva.example", Port: 443}, approval.Once))}.text()
	if !strings.Contains(body, "bücher.example") || !strings.Contains(body, "xn--bcher-kva.example:443") {
		t.Error("the host is not shown both ways")
	}
}

func TestTokens(t *testing.T) {
	token, digest := review.NewToken()
	other, _ := review.NewToken()
	raw, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || len(raw) != 32 || token == other || review.Digest(token) != digest || review.Digest(other) == digest {
		t.Errorf("tokens %q and %q: %v", token, other, err)
	}
}

func TestPageStatesEachChange(t *testing.T) {
	notices := []string{"Hidden characters", "Look-alike characters", "Imitated marker", "The relay masked"}
	for _, c := range []struct{ preview, shown, notice string }{
		{"a\u200db", `a<mark>\u200d</mark>b`, "Hidden characters"},
		{"ex\u0430mple", `ex<mark>\u0430</mark>mple`, "Look-alike characters"},
		{`ex\u0430mple`, `>ex\u0430mple<`, ""},
		{"a [9 chars cut] b", `a <mark>\x5b</mark>9 chars cut] b`, "Imitated marker"},
		{"pwd=[masked 9 chars]", `pwd=<mark class="mask">[masked 9 chars]</mark>`, "The relay masked"},
		{"👩\u200d💻\r\ndone", "👩\u200d💻\r\ndone", ""},
		{"(שלום עולם) < (אב)", `(<bdi dir="rtl">שלום</bdi> <bdi dir="rtl">עולם</bdi>) &lt; (<bdi dir="rtl">אב</bdi>)`, ""},
	} {
		p := gatePage()
		p.Preview = c.preview
		body := render(p).Body.String()
		if !strings.Contains(body, c.shown) {
			t.Errorf("%q is not shown as %s", c.preview, c.shown)
		}
		for _, notice := range notices {
			if got := strings.Contains(body, notice); got != (notice == c.notice) {
				t.Errorf("%q: the notice %q is shown: %v", c.preview, notice, got)
			}
		}
	}
}

func TestTextStaysTextInLists(t *testing.T) {
	const evil = "</code><h1 x=\"'>SAFE\u202e\u200b\x1b[2K"
	inWorld(t, setup{}, func(w *world) {
		hostile := ticket(evil, evil, evil, evil)
		hostile.Findings = []approval.Finding{{RuleID: evil, Action: evil, Detail: evil}}
		w.raise(deletion)
		w.repeat(2, hostile)
		inbox := w.open(ana, "/review/")
		pages := []page{inbox, w.open(ana, "/review/?agent="+url.QueryEscape(evil)), inbox.press("Approve ticked", inbox.ticks(1), "reason="+url.QueryEscape(evil))}
		pages = append(pages, inbox.follow("Halt"), inbox.follow("Halt").press("Block for 1 hour"), inbox.follow("In force"), inbox.follow("Recent"), inbox.follow("Agents"))
		for _, p := range pages {
			if body := p.html(); strings.Count(body, "<h1") != 1 || strings.ContainsAny(body, "\u202e\u200b\x1b") || !strings.Contains(body, "&lt;/code&gt;") {
				t.Errorf("hostile text is not shown as text:\n%s", body)
			}
		}
	})
}

func TestOneWarningHidesNoOther(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3", 12)
	inWorld(t, setup{}, func(w *world) {
		cut, climbing := w.raise(ticket("a", "r", "run_shell", "deploy "+token+"; …")), w.reach(approval.Network{Host: "example.org", Path: "/" + token + "/../admin"})
		w.open(ana, cut.link).says(200, "The relay masked", "all that it seems The preview looks cut off.")
		w.open(ana, climbing.link).says(200, "The relay masked", "all that it seems The path holds a dot segment.")
		w.open(ana, "/review/").says(200, "is masked. The preview looks cut off.", "is masked. The path holds a dot segment.")
		w.open(ana, w.raise(ticket("a", "r", "run_shell", "deploy "+token)).link).says(200, "The relay masked").lacks("all that it seems")
	})
}

func TestOrdinarySpellingRaisesNoWarning(t *testing.T) {
	for _, preview := range []string{"SELECT 1\r\nFROM t", "echo 👩\u200d💻", "می\u200cخواهم"} {
		inWorld(t, setup{}, func(w *world) {
			r := w.raise(ticket("a", "r", "run_shell", preview))
			w.open(ana, r.link).says(200).lacks("notice warning")
			inbox := w.open(ana, "/review/").lacks(`"caution"`)
			inbox.press("Approve ticked", inbox.ticks(0)).says(200, "1 request approved")
		})
	}
}

func TestAChatGroupIsNotListedAsOnePerson(t *testing.T) {
	p := gatePage()
	p.Route = &approval.Route{Quorum: 2, Approvers: []string{"slack:U0123", "slack:S0123", "discord:role:7"}}
	page{ResponseRecorder: render(p), w: &world{TB: t}}.
		says(200, "Who else can approve: slack:U0123, anyone else in the group slack:S0123, anyone else in the group discord:role:7")
}

func TestALaterNoteHidesNoWarningOfARestoreOrAStop(t *testing.T) {
	e := newEngine(publicURL, "a")
	e.request.Restored, e.request.RunStopped, e.request.Note = true, true, "Under a new policy it takes others."
	(&world{TB: t, pages: behindProxy(t, e)}).open(ana, e.link).says(200, "Restored from a backup", "Its run was stopped", e.request.Note)
}
