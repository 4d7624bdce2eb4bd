package review_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/browsertest"
)

// slips taps every control of a page, with the control at the top, the middle and the bottom of
// the screen, and lists each tap after which a control that decides is under the same point. It
// does so as the page opens, and again with all the controls before it used. A link or a button
// leads to a new page, so for those it checks that no page takes a tap as it opens.
const slips = `(() => {
	const deciding = "button, label.title", found = [], all = selector => [...document.querySelectorAll(selector)];
	const settle = () => document.getAnimations().filter(a => a.animationName.startsWith("settle")).forEach(a => a.finish());
	const under = (x, y) => document.elementFromPoint(x, y)?.closest(deciding + ", summary, a");
	const name = e => e.textContent.trim().slice(0, 40);
	const shown = e => e.checkVisibility({visibilityProperty: true}) && !e.matches(".unseen");

	for (const a of document.getAnimations().filter(a => a.animationName.startsWith("settle"))) { a.pause(); a.currentTime = 500; }
	for (const control of all(deciding + ", .ways a").filter(shown)) {
		control.scrollIntoView({block: "center"});
		const box = control.getBoundingClientRect();
		if (under(box.x + box.width / 2, box.y + box.height / 2) == control) found.push("after half a second it already takes a tap: " + name(control));
	}
	settle();

	let taps = 0;
	const isOn = control => control.control?.checked ?? control.parentElement.open;
	const set = (control, on) => { control.control ? control.control.checked = on : control.parentElement.open = on; settle(); };
	const controls = all("summary, label.title");
	for (const cumulative of [false, true]) for (const control of controls) {
		for (const wasOn of [false, true]) for (const block of ["start", "center", "end"]) for (const [dx, dy] of [[.1, .1], [.9, .9]]) {
			set(control, wasOn);
			if (!shown(control)) continue;
			control.scrollIntoView({block});
			const box = control.getBoundingClientRect(), x = box.x + box.width * dx, y = box.y + box.height * dy;
			if (under(x, y) != control) continue; // a finger cannot reach it there
			control.click();
			settle();
			taps++;
			const next = under(x, y);
			if (next && next != control && next.matches(deciding)) found.push("a tap on " + name(control) + " brings " + name(next) + " under the finger");
		}
		set(control, cumulative);
	}
	if (controls.length && !taps) found.push("nothing could be tapped");
	if (document.documentElement.scrollWidth > innerWidth) found.push("it scrolls sideways");
	return [...new Set(found)];
})()`

func TestNoTapBringsADecidingControlUnderTheFinger(t *testing.T) {
	tab, base := browsertest.New(t), serveRecorded(t, gallery(t))
	// Between them these have every kind of control.
	for _, name := range []string{"gate", "wardcell", "edit", "first-of-two", "blocked", "inbox", "inbox-filtered", "confirm", "halt", "in-force"} {
		tab.Open(base + name)
		for _, s := range []struct{ width, height, textSize int64 }{{195, 422, 16}, {320, 568, 16}, {320, 568, 24}, {390, 844, 32}, {844, 390, 16}, {1280, 800, 20}} {
			browsertest.Run(tab, chromedp.EmulateViewport(s.width, s.height))
			// Putting the body back starts its animations again, as a new page would.
			evaluate[bool](tab, fmt.Sprintf(`window.original ??= document.body.cloneNode(true); document.body.replaceWith(original.cloneNode(true));
				document.documentElement.style.fontSize = "%dpx"; true`, s.textSize))
			for _, slip := range evaluate[[]string](tab, slips) {
				t.Errorf("%s at %v: %s", name, s, slip)
			}
		}
	}
}

// The second tap is real, and comes at the worst place: on the new page's own control.
func TestTheSecondOfTwoTapsOnALinkDoesNothing(t *testing.T) {
	tab, w := browsertest.New(t), newWorld(t, setup{})
	th := w.pickUpPhone(tab, ana)
	w.repeat(22, deletion)
	tapAtOnce := func(selector string) {
		at := evaluate[[]float64](tab, fmt.Sprintf(`{ document.getAnimations().forEach(a => { a.pause(); a.currentTime = 300; });
			const box = document.querySelector(%q).getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }`, selector))
		evaluate[bool](tab, `addEventListener("submit", e => { e.preventDefault(); window.pressed = true; }, {once: true}); true`)
		browsertest.Run(tab, chromedp.MouseClickXY(at[0], at[1]))
	}
	restart := `document.body.replaceWith(document.body.cloneNode(true)); true` // in case the machine took its time
	th.follow("/review/")
	evaluate[bool](tab, restart)
	tapAtOnce("label.title")
	if evaluate[bool](tab, `!!document.querySelector(":checked")`) {
		t.Error("a row was ticked")
	}
	th.press(".chips .halt", 200, "its 22 open requests")
	evaluate[bool](tab, restart)
	tapAtOnce(`[value*="block=1h"]`)
	if evaluate[bool](tab, `!!window.pressed`) {
		t.Error("the agent was blocked")
	}
	tab.Tap(`[value*="block=1h"]`)
	if !evaluate[bool](tab, `!!window.pressed`) {
		t.Error("the button does not work later either")
	}
}

func TestRefusingManyTakesAConfirmationThatSaysHowMany(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		repeats := w.repeat(22, deletion)
		inbox, shown := w.browse(ana, "/review/"), w.browse(ana, repeats[0].link)
		confirm := inbox.press("Deny ticked", inbox.ticks(0), "reason=Runaway").says(200, "Runaway").headed("Deny 22 requests?")
		inbox.press("Deny all 22 shown…").headed("Deny 22 requests?")
		shown.press("Deny: this and the 21 that are the same…").headed("Deny 22 requests?")
		shown.press("Stop the run…").headed("Stop the run, and refuse 22 requests?")
		confirm.reload()
		w.waiting(22)
		confirm.press("Deny 22 requests").says(200, "22 requests refused")
		w.heard(approval.Deny, ana, repeats...)
		confirm.reload().says(200, "22 requests refused").offers()
	})
}

func TestTheButtonsAreNearTheTickWhenZoomedAndByKeyboard(t *testing.T) {
	tab, pages := browsertest.New(t), map[string]page{}
	inWorld(t, setup{}, func(w *world) {
		for i := range 20 {
			w.raise(closing(i))
		}
		pages["inbox"] = w.open(ana, "/review/")
	})
	zoomed.apply(tab)
	tab.Open(serveRecorded(t, pages) + "inbox")
	tab.Type("[type=checkbox]", " ")
	if !evaluate[bool](tab, `{ const box = document.querySelector(".bar").getBoundingClientRect(); box.bottom <= innerHeight && box.height < innerHeight / 4 }`) {
		t.Error("the buttons are out of view, or fill it")
	}
	if evaluate[bool](tab, `{ const line = document.querySelector(".ticked"); line.scrollWidth > line.clientWidth }`) {
		t.Error("the count of ticks is cut off")
	}
	for _, key := range []string{kb.Tab, kb.Enter, kb.Tab} {
		browsertest.Run(tab, chromedp.KeyEvent(key))
	}
	if focused := evaluate[string](tab, "document.activeElement.textContent"); focused != "Approve ticked" {
		t.Errorf("Tab, Enter and Tab lead to %.80q", focused)
	}
}

func TestAnInboxThatIsLeftOpenStopsSayingHowLongIsLeft(t *testing.T) {
	tab := browsertest.New(t)
	phone.apply(tab)
	tab.Open(serveRecorded(t, gallery(t)) + "inbox")
	for _, age := range []time.Duration{59 * time.Second, 61 * time.Second} {
		evaluate[bool](tab, fmt.Sprintf(`document.getAnimations().forEach(a => { a.pause(); a.currentTime = %d; }); true`, age.Milliseconds()))
		text, old := tab.Text(), age > time.Minute
		if strings.Contains(text, "minutes left") == old || strings.Contains(text, "Out of date") != old || !strings.Contains(text, "Until about 00:") {
			t.Errorf("after %v the page reads:\n%s", age, text)
		}
	}
}

func TestTheFindingsOfALongCallAreInSightWhenZoomed(t *testing.T) {
	tab := browsertest.New(t)
	zoomed.apply(tab)
	tab.Open(serveRecorded(t, gallery(t)) + "long")
	if screens := evaluate[float64](tab, `document.querySelector(".rule").getBoundingClientRect().bottom / innerHeight`); screens > 1 {
		t.Errorf("the first finding is %.1f screens down", screens)
	}
}
