package pictures_test

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"gaterelay/internal/cli/demo"
	"gaterelay/internal/testing/browsertest"
)

// TestInboxPicture draws one screen of the inbox demo, with its first row ticked.
func TestInboxPicture(t *testing.T) {
	tab := browsertest.New(t)
	for _, platform := range []string{"SLACK", "DISCORD"} { // or the demo would post there
		t.Setenv("RELAY_"+platform+"_TOKEN", "")
		t.Setenv("RELAY_"+platform+"_TOKEN_FILE", "")
		t.Setenv("RELAY_"+platform+"_CHANNEL", "")
	}
	ctx, quit := context.WithCancel(t.Context())
	narration, out := io.Pipe()
	go func() { out.CloseWithError(demo.Run(ctx, out, demo.Options{Inbox: true})) }()
	defer func() {
		quit()
		_, _ = io.Copy(io.Discard, narration)
	}()

	var inbox string
	lines := bufio.NewScanner(narration)
	for inbox == "" && lines.Scan() {
		inbox = regexp.MustCompile(`http://\S+`).FindString(lines.Text())
	}
	if inbox == "" {
		t.Fatalf("the demo printed no link: %v", lines.Err())
	}
	browsertest.Run(tab, chromedp.EmulateViewport(420, 1300, chromedp.EmulateScale(2)))
	tab.Open(inbox)
	tab.Tap(".row label")
	if text := tab.Text(); !strings.Contains(text, "×20") || !strings.Contains(text, "user.IsAdmin()") {
		t.Errorf("the inbox lacks its repeats or its edit:\n%s", text)
	}
	save(t, "inbox.png", browsertest.Run(tab, chromedp.CaptureScreenshot()))
}
