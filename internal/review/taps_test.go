package review_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/browsertest"
)

// thumb uses a phone, and counts its taps. Following a link from chat is one.
type thumb struct {
	*browsertest.Tab
	w    *world
	site string
	taps int
}

// pickUpPhone serves the pages below a path, through a proxy that has signed a person in.
func (w *world) pickUpPhone(tab *browsertest.Tab, person string) *thumb {
	server := httptest.NewServer(http.StripPrefix("/prefix", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		r.Header.Set("X-Email", person)
		w.pages.ServeHTTP(rw, r)
	})))
	w.Cleanup(server.Close)
	phone.apply(tab)
	return &thumb{Tab: tab, w: w, site: server.URL + "/prefix"}
}

func (th *thumb) follow(link string) {
	th.taps++
	th.Open(th.site + link)
}

func (th *thumb) tick(row int) {
	th.taps++
	label := fmt.Sprintf(".list li:nth-child(%d) label", row)
	evaluate[bool](th.Tab, fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center"}); true`, label))
	th.Tap(label)
}

func (th *thumb) press(selector string, status int, text string) {
	th.w.Helper()
	th.taps++
	if got := th.Click(selector); got != status || !strings.Contains(th.Text(), text) {
		th.w.Fatalf("pressing %s gave %d, want %d with %q:\n%s", selector, got, status, text, th.Text())
	}
}

func (th *thumb) took(want int, what string) {
	th.w.Helper()
	if th.w.waiting(0); th.taps != want {
		th.w.Errorf("%s took %d taps, want %d", what, th.taps, want)
	}
	th.taps = 0
}

func TestTapsOnAPhone(t *testing.T) {
	tab, w := browsertest.New(t), newWorld(t, setup{})
	th := w.pickUpPhone(tab, ana)

	same := w.repeat(20, deletion)
	th.follow(same[0].link)
	th.press(`[value=approve] + button`, 200, "20 requests approved")
	th.took(2, "20 of the same call")
	w.heard(approval.Approve, ana, same...)

	var different []request
	for i := range 20 {
		different = append(different, w.raise(closing(i)))
	}
	th.follow("/review/")
	for i := range different {
		th.tick(i + 1)
		if !evaluate[bool](tab, `{ const box = document.querySelector(".bar .primary").getBoundingClientRect(); box.bottom <= innerHeight }`) {
			t.Fatalf("after tick %d the buttons are out of view", i+1)
		}
	}
	evaluate[bool](tab, `addEventListener("submit", e => window.pressed = e.submitter.value); true`)
	if tab.Type("[type=checkbox]", "\n"); evaluate[string](tab, `window.pressed || ""`) != "" {
		t.Fatal("Enter on a checkbox pressed a button that decides")
	}
	th.press(`[value=approve]`, 200, "20 requests approved")
	th.took(22, "20 different calls")
	w.heard(approval.Approve, ana, different...)

	th.follow(w.raise(deletion).link)
	th.taps++
	tab.Tap(".grants summary")
	th.press(`[value*="grant=run"]`, 200, "A grant is in force")
	w.heard(approval.Approve, "grant:"+ana, w.repeat(39, deletion)...)
	th.took(3, "a call that is repeated 40 times")

	var runaway []request
	for i := range 40 {
		runaway = append(runaway, w.raise(closing(i)))
	}
	th.follow("/review/")
	th.press(".chips .halt", 200, "its 40 open requests")
	th.press(`[value*="block=1h"]`, 200, "The agent is blocked")
	w.heard(approval.Deny, "block:"+ana, append(runaway, w.raise(deletion))...)
	th.took(3, "halting an agent")
}

func TestBackReloadAndASecondPersonInABrowser(t *testing.T) {
	tab, w := browsertest.New(t), newWorld(t, setup{})
	first, second := w.pickUpPhone(tab, ana), w.pickUpPhone(tab.Stranger(), ben)
	r := w.raise(deletion)
	other := w.raise(refund)
	first.follow(r.link)
	second.follow(r.link)
	second.Type("#reason", "not on\nproduction")

	first.press("[value=approve]", 200, "Approved")
	if status := tab.Reload(); status != 200 || !strings.Contains(tab.Text(), "Approved") {
		t.Errorf("a reload gave %d:\n%s", status, tab.Text())
	}
	if status := tab.Back(); status != 410 || !strings.Contains(tab.Text(), "Approved") {
		t.Errorf("Back gave %d:\n%s", status, tab.Text())
	}
	first.press(".ways a", 200, "issue_refund")
	first.press(".back a", 200, "issue_refund")
	w.post(ben, other, "outcome=deny")
	tab.Back()
	if !strings.Contains(tab.Text(), "Denied") {
		t.Errorf("Back, with no press in between, shows:\n%s", tab.Text())
	}
	second.press("[value=stop_run]", 200, "not on\nproduction")
	w.heard(approval.Approve, ana, r)
}

func TestBackToTheInboxTicksNoOtherCallAndKeepsNoNote(t *testing.T) {
	tab, w := browsertest.New(t), newWorld(t, setup{})
	th := w.pickUpPhone(tab, ana)
	w.raise(closing(1))
	w.raise(deletion)
	w.raise(closing(2)) // Chromium knows a form by its first two fields, so two rows must be left
	th.follow("/review/")
	th.tick(1)
	tab.Tap(".list summary")
	tab.Type("#reason", "OPS-1")
	th.press("[value=approve]", 200, "1 request approved")
	tab.Back()
	// A browser restores a form just after the page has loaded.
	browsertest.Run(tab, chromedp.Sleep(200*time.Millisecond))
	if left := evaluate[string](tab, `(document.querySelector(".row:has(:checked)")?.innerText ?? "") + reason.value`); left != "" {
		t.Errorf("the inbox came back with this ticked or typed:\n%s", left)
	}
}
