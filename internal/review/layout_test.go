package review_test

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/browsertest"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save every page of the gallery, as on a phone")

// screen is a phone's, in CSS pixels. Zooming to 200% halves both sides.
type screen struct {
	name          string
	width, height int64
	scheme        string
}

var (
	phone     = screen{"light", 390, 844, "light"}
	darkPhone = screen{"dark", 390, 844, "dark"}
	zoomed    = screen{"zoomed", 195, 422, "light"}
)

func (s screen) apply(tab *browsertest.Tab) {
	browsertest.Run(tab, chromedp.EmulateViewport(s.width, s.height, chromedp.EmulateScale(390/float64(s.width))))
	tab.PreferScheme(s.scheme)
}

// serveRecorded serves each page, with its headers, at its name.
func serveRecorded(t *testing.T, pages map[string]page) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p, found := pages[r.URL.Path[1:]]; found {
			maps.Copy(w.Header(), p.Header())
			_, _ = w.Write(p.Body.Bytes())
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

func evaluate[T any](tab *browsertest.Tab, script string) T {
	return browsertest.Run(tab, chromedp.Evaluate[T](script))
}

func TestEveryPageFitsAPhoneEvenZoomed(t *testing.T) {
	tab, pages := browsertest.New(t), gallery(t)
	base := serveRecorded(t, pages)
	screens := []screen{zoomed}
	if *screenshots != "" {
		screens = append(screens, phone, darkPhone)
	}
	for _, s := range screens {
		s.apply(tab)
		for name := range pages {
			tab.Open(base + name)
			tab.Settle()
			if evaluate[bool](tab, "document.documentElement.scrollWidth > innerWidth") {
				t.Errorf("%s, %s, scrolls sideways", name, s.name)
			}
			const sixteenCharacters = 16 * 8.6
			if narrowest := evaluate[float64](tab, `Math.min(999, ...[...document.querySelectorAll("dd, .well")].filter(e => e.checkVisibility()).map(e => e.offsetWidth))`); narrowest < sixteenCharacters {
				t.Errorf("%s, %s, gives a value only %v pixels", name, s.name, narrowest)
			}
			if *screenshots != "" {
				if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+s.name+".png"), browsertest.Run(tab, chromedp.FullScreenshot(100)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

func TestLongTextKeepsTheButtonsNearAndTabFindsNoneFirst(t *testing.T) {
	tab, pages := browsertest.New(t), map[string]page{}
	inWorld(t, setup{linkOnly: true, noSignIn: true}, func(w *world) {
		long := strings.Repeat("INSERT INTO t VALUES (1);\n", 2000)
		everything := ticket(long, long, long, long)
		for range 50 {
			everything.Findings = append(everything.Findings, deletion.Findings...)
		}
		for name, r := range map[string]request{
			"preview": w.raise(ticket("a", "r", "run_sql", long)), "everything": w.raise(everything),
			"short": w.raise(deletion), "wardcell": w.reach(approval.Network{Host: "example.org", Path: "/" + strings.Repeat("a", 8000)}),
		} {
			pages[name] = w.open("", r.link)
		}
	})
	base := serveRecorded(t, pages)
	phone.apply(tab)
	for name := range pages {
		tab.Open(base + name)
		if screens := evaluate[float64](tab, `document.querySelector(".primary").getBoundingClientRect().bottom / innerHeight`); screens > 2.2 && name != "everything" {
			t.Errorf("%s: the first button is %.1f screens down", name, screens)
		}
		if strings.Contains(tab.Text(), "Not shown: ") == (name == "short") {
			t.Errorf("%s: the page must say when, and only when, some text is out of view", name)
		}
		if evaluate[bool](tab, `[...document.querySelectorAll("main *")].some(e => e.scrollHeight > e.clientHeight + 2 && getComputedStyle(e).overflowY != "visible")`) {
			t.Errorf("%s: some text is in a box that scrolls or hides it", name)
		}
		browsertest.Run(tab, chromedp.KeyEvent(kb.Tab))
		if focused := evaluate[string](tab, "document.activeElement.tagName"); focused == "BUTTON" || focused == "BODY" {
			t.Errorf("%s: the first Tab lands on %s", name, focused)
		}
	}
}

func TestTheBarNeverCoversWhatTheKeyboardIsOn(t *testing.T) {
	tab := browsertest.New(t)
	phone.apply(tab)
	tab.Open(serveRecorded(t, gallery(t)) + "inbox")
	tab.Tap(".row label")
	for range 25 {
		browsertest.Run(tab, chromedp.KeyEvent(kb.Tab))
		if covered := evaluate[string](tab, `{ const e = document.activeElement, box = e.getBoundingClientRect();
			e.closest(".rows") && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)?.closest(".bar") ? e.outerHTML : "" }`); covered != "" {
			t.Fatalf("the bar covers %s", covered)
		}
	}
}

func TestAHostBreaksBetweenLabelsAndItsDomainStandsOut(t *testing.T) {
	tab, pages := browsertest.New(t), map[string]page{}
	domains := map[string]string{
		"login.github.com.secure-session.example.co.uk": "example.co.uk",
		"github.com.someone-else.github.io":             "someone-else.github.io",
	}
	inWorld(t, setup{}, func(w *world) {
		for host := range domains {
			pages[host] = w.open(ana, w.reach(approval.Network{Host: host}).link)
		}
	})
	base := serveRecorded(t, pages)
	phone.apply(tab)
	for host, domain := range domains {
		tab.Open(base + host)
		got := evaluate[string](tab, `[...document.querySelectorAll("h1 .host b")].map(e => e.textContent).join("") + ", broken labels: " +
			[...document.querySelectorAll("h1 .host > *")].filter(e => e.offsetHeight > 1.5 * parseFloat(getComputedStyle(e).lineHeight)).length`)
		if want := fmt.Sprint(domain, ", broken labels: 0"); got != want || !strings.Contains(tab.Text(), host+":443") {
			t.Errorf("got %q, want %q, in:\n%s", got, want, tab.Text())
		}
	}
}

func TestAFloodOfRepeatsDoesNotBuryTheRestOfAResult(t *testing.T) {
	tab, pages := browsertest.New(t), map[string]page{}
	inWorld(t, setup{}, func(w *world) {
		w.flood(100, refund)
		w.raise(deletion)
		inbox := w.open(ana, "/review/")
		pages["result"] = inbox.press("Approve ticked", inbox.ticks(0, 1)).says(202)
	})
	phone.apply(tab)
	tab.Open(serveRecorded(t, pages) + "result")
	if screens := evaluate[float64](tab, `document.querySelector(".row.allowed").getBoundingClientRect().top / innerHeight`); screens > 1 {
		t.Errorf("the second call is %.1f screens down", screens)
	}
	if links := evaluate[int](tab, `document.querySelectorAll(".ids a").length`); links != 100 {
		t.Errorf("the page names %d of the 100 that are not final", links)
	}
}
