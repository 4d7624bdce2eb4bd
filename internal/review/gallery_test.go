package review_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// edit takes one character out of a permission check, and is spelled as .NET would.
var edit = gatesim.Respell(`{"file_path":"admin/users.go",` +
	`"old_string":"func list(r *Request) error {\n\tlog(r)\n\tcount(r)\n\ttrace(r)\n\tuser := session(r)\n\tif !user.IsAdmin() {\n\t\treturn errors.New(\"forbidden\")\n\t}",` +
	`"new_string":"func list(r *Request) error {\n\tlog(r)\n\tcount(r)\n\ttrace(r)\n\tuser := session(r)\n\tif user.IsAdmin() {\n\t\treturn errors.New(\"forbidden\")\n\t}","replace_all":false}`)

// gallery plays a busy quarter of an hour, and returns one of each kind of page by name.
// The golden files, the layout tests and the accessibility test all look at these.
func gallery(t *testing.T) map[string]page {
	pages := map[string]page{}
	inWorld(t, setup{}, func(w *world) {
		pages["home"], pages["missing"] = w.open(ana, "/"), w.open(ana, "/review/unknown?t=x")
		pages["inbox-empty"], pages["inbox-outsider"] = w.open(ana, "/review/"), w.open(eve, "/review/")

		status := ticket("deploy-agent", "run-301", "run_shell", "kubectl rollout status deploy/web")
		pages["granted"] = settled(w.browse(ben, w.repeat(3, status)[0].link).press("Allow it for the rest of this run"))
		mail := ticket("outreach-agent", "run-77", "send_email", "To: all-customers@example.com")
		pages["blocked"] = settled(w.browse(ben, w.repeat(2, mail)[0].link).press("Block for 1 hour", "reason=Nobody+asked+for+this"))

		closed := w.raise(deletion)
		pages["approved"] = w.post(ana, closed, "outcome=approve&reason=OPS-1234")
		time.Sleep(2 * time.Minute)
		pages["too-late"], pages["closed-outsider"] = w.post(ben, closed, "outcome=stop_run&reason=Not+on+production"), w.open(eve, closed.link)

		resent := w.raise(ticket("support-agent", "run-8790", "run_sql", "DROP TABLE invoices"))
		w.gateAnswers(http.StatusBadGateway)
		pages["resending"] = w.post(ana, resent, "outcome=approve")
		w.gateAnswers(0)
		pages["overruled"] = w.post(ben, resent, "outcome=stop_run")

		repeats := w.repeat(3, closing(4411))
		time.Sleep(8 * time.Minute)
		w.raise(ticket("support-agent", "run-8813", "fetch_url", "GET https://docs.ex\u0430mple.com/refunds"))
		pages["first-of-two"] = w.post(ana, w.raise(refund), "outcome=approve&reason=Checked+with+the+customer")
		host := w.reach(approval.Network{Host: "packages.example.org.cdn-mirror.xn--bcher-kva.example", Method: "POST", Path: "/upload"})
		opaque := w.reach(approval.Network{Host: "2001:db8::1", Port: 5432, Protocol: "tcp"})
		pages["gate"], pages["wardcell"], pages["opaque"] = w.open(ana, repeats[0].link), w.open(ana, host.link), w.open(ana, opaque.link)

		inbox := w.open(ana, "/review/")
		pages["inbox"], pages["inbox-filtered"] = inbox, inbox.follow("run-8812")
		w.post(ben, repeats[1], "outcome=deny")
		pages["batch"] = inbox.press("Approve ticked", inbox.ticks(0, 1), "reason=OPS-1300")
		pages["confirm"] = w.browse(ana, "/review/").press("Deny all 4 shown…")
		pages["halt"], pages["agent"] = inbox.follow("Halt"), inbox.follow("Agents").follow("outreach-agent")
		pages["agents"] = inbox.follow("Agents")
		w.post(ana, w.raise(ticket("deploy-agent", "run-302", "run_shell", "kubectl delete ns prod")), "outcome=deny&block=15m")
		pages["in-force"] = inbox.follow("In force")
		pages["recent"] = inbox.follow("Recent")
		pages["edit"] = w.open(ana, w.ask(approval.Question{Tool: "Edit", Run: "b7e2", Preview: edit, Directory: "/home/ana/shop", Purpose: "Fix a typo"}).link)
		w.raise(ticket("billing-agent", "run-1", "pay", `{"order":88213,"reason":"The parcel did not arrive","amount":45.00,"currency":"EUR"}`))
		time.Sleep(time.Second)
		w.raise(ticket("billing-agent", "run-1", "pay", `{"order":88214,"reason":"The parcel did not arrive","amount":9800.00,"currency":"EUR"}`))
		pages["inbox-json"] = w.open(ana, "/review/?run=run-1")
		pages["long"] = w.open(ana, w.raise(ticket("etl-agent", "run-2", "run_sql", strings.Repeat("INSERT INTO t VALUES (1);\n", 40)+"DROP TABLE t")).link)
	})
	inWorld(t, setup{linkOnly: true, noSignIn: true}, func(w *world) {
		pages["link-only"], pages["no-inbox"] = w.open("", w.raise(deletion).link), w.open("", "/review/")
	})
	return pages
}

// settled reloads a page once the other requests that its press answered have closed too.
func settled(p page) page {
	synctest.Wait()
	return p.reload()
}

// random matches what differs from run to run: tokens, Gate's ids and their beginnings, and the ids of grants.
var random = regexp.MustCompile(`(t=|"token" value=")[\w-]{43}|(\./|"| |=|&#43;)[0-9a-f]{32}|(<code>)[0-9a-f]{10}\b|("end" value=")\d+`)

func TestGoldenPages(t *testing.T) {
	for name, p := range gallery(t) {
		got := fmt.Sprintf("<!-- %d -->\n%s", p.Code, random.ReplaceAllString(p.html(), "$1$2$3${4}RANDOM"))
		path := "testdata/" + name + ".html"
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s (-want +got; -update rewrites it): %v\n%s", path, err, diff)
		}
	}
}

func TestEveryPageIsProtectedAndSelfContained(t *testing.T) {
	unwanted := regexp.MustCompile(`<script|<img|<link|src=|url\(|@import|(href|action)="\w+:|RELAY_|maxlength`)
	for name, p := range gallery(t) {
		for _, want := range []string{
			"Cache-Control: no-store", "Referrer-Policy: no-referrer", "X-Content-Type-Options: nosniff", "X-Frame-Options: DENY",
			"Content-Security-Policy: default-src 'none'", "Content-Security-Policy: frame-ancestors 'none'", "Content-Security-Policy: form-action 'self'",
		} {
			if header, value, _ := strings.Cut(want, ": "); !strings.Contains(p.Header().Get(header), value) {
				t.Errorf("%s has no %s", name, want)
			}
		}
		if found := unwanted.FindString(strings.ReplaceAll(p.Body.String(), publicURL, "")); found != "" {
			t.Errorf("%s holds %q", name, found)
		}
	}
}
