// Package browsertest drives headless Chromium from tests.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/testing/await"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Tab is one browser tab. Its methods fail the test on any error.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// shared returns the browser that a package's tests share. It is nil unless TestMain called Share.
var shared func() (context.Context, error)

// Share has New use one browser for all of a package's tests, since starting one takes a
// second. It starts when it is first needed. Call it in TestMain:
//
//	defer browsertest.Share()()
func Share() (stop func()) {
	stopBrowser := func() {}
	shared = sync.OnceValues(func() (browser context.Context, err error) {
		browser, stopBrowser, err = launch()
		return browser, err
	})
	return func() { stopBrowser() }
}

// New opens a tab that lasts as long as the test, and has no cookies or history of any
// other. With options it gets a browser of its own. The test is skipped if none is installed.
func New(t testing.TB, extra ...chromedp.ExecAllocatorOption) *Tab {
	t.Helper()
	if findBrowser() == "" {
		t.Skip("this test needs a browser: put chromium, chromium-browser or google-chrome on PATH")
	}
	if shared == nil || len(extra) > 0 {
		browser, stop, err := launch(extra...)
		t.Cleanup(stop)
		if err != nil {
			t.Fatalf("start a browser: %v", err)
		}
		return &Tab{t, browser}
	}
	browser, err := shared()
	if err != nil {
		t.Fatalf("start a browser: %v", err)
	}
	return (&Tab{t, browser}).Stranger()
}

// launch starts a browser, and returns the context of its first tab.
func launch(extra ...chromedp.ExecAllocatorOption) (_ context.Context, stop func(), _ error) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(findBrowser()),
		chromedp.WSURLReadTimeout(await.Limit),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox refuses to run as root
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
	)
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(options, extra...)...)
	tab, closeTab, err := open(allocator)
	return tab, func() { closeTab(); stopBrowser() }, err
}

// findBrowser returns "" if there is none.
func findBrowser() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func open(parent context.Context, options ...chromedp.ContextOption) (tab context.Context, closeTab func(), _ error) {
	tab, closeTab = chromedp.NewContext(parent, options...)
	// The tab lives as long as the context of its first call, so that one has no deadline.
	stuck := time.AfterFunc(await.Limit, closeTab)
	defer stuck.Stop()
	return tab, closeTab, chromedp.Do(tab)
}

// Stranger opens a tab that shares no cookies with this one, for a second person.
func (tab *Tab) Stranger() *Tab {
	tab.t.Helper()
	ctx, closeTab, err := open(tab.ctx, chromedp.WithNewBrowserContext())
	tab.t.Cleanup(closeTab)
	if err != nil {
		tab.t.Fatalf("open a browser tab: %v", err)
	}
	return &Tab{tab.t, ctx}
}

// Open loads a URL, follows its redirects and returns the page's status.
func (tab *Tab) Open(url string) int {
	tab.t.Helper()
	return tab.load(chromedp.Navigate(url))
}

// Click presses what a CSS selector finds, and returns the status of the page that follows.
func (tab *Tab) Click(selector string) int {
	tab.t.Helper()
	tab.awaitReady(selector)
	return tab.load(chromedp.Click(chromedp.CSS(selector)))
}

// Choose presses an outcome's button on a review page.
func (tab *Tab) Choose(outcome string) int {
	tab.t.Helper()
	return tab.Click("button[value=" + outcome + "]")
}

// Type sends keys to what a CSS selector finds; "\n" is the Enter key.
func (tab *Tab) Type(selector, keys string) {
	tab.t.Helper()
	Run(tab, chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// Text returns the page as a person reads it.
func (tab *Tab) Text() string {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
}

// Reload loads the page again, sending its form again if it came from one, and returns its status.
func (tab *Tab) Reload() int {
	tab.t.Helper()
	return tab.load(chromedp.Reload())
}

// Back returns to the page before, and returns its status.
func (tab *Tab) Back() int {
	tab.t.Helper()
	return tab.load(chromedp.NavigateBack())
}

// Tap presses what a CSS selector finds, where that loads no page.
func (tab *Tab) Tap(selector string) {
	tab.t.Helper()
	tab.awaitReady(selector)
	Run(tab, chromedp.Click(chromedp.CSS(selector)))
}

// awaitReady waits for a control, which may be on a page that has yet to load, and then settles that page.
func (tab *Tab) awaitReady(selector string) {
	tab.t.Helper()
	Run(tab, chromedp.WaitVisible(chromedp.CSS(selector)))
	tab.Settle()
}

// Settle skips the moment for which a review page's new controls ignore taps.
func (tab *Tab) Settle() {
	tab.t.Helper()
	Run(tab, chromedp.Evaluate[bool](`document.getAnimations().filter(a => a.animationName?.startsWith("settle")).forEach(a => a.finish()); true`))
}

// PreferScheme has pages shown in the "light" or the "dark" colour scheme.
func (tab *Tab) PreferScheme(scheme string) {
	tab.t.Helper()
	Run(tab, func(ctx context.Context, _ *chromedp.Target) (cdp.Empty, error) {
		return chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
	})
}

// Run performs any other chromedp action.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, await.Limit)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("browser: %v", err)
	}
	return value
}

func (tab *Tab) load(trigger chromedp.Action[chromedp.Void]) int {
	tab.t.Helper()
	return Run(tab, func(ctx context.Context, _ *chromedp.Target) (int, error) {
		response, err := chromedp.RunResponse(ctx, trigger)
		if err != nil {
			return 0, err
		}
		return int(response.Status), nil
	})
}
