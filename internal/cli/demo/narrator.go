package demo

import (
	"context"
	"errors"
	"fmt"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/demo/console"
)

var errNoCard = errors.New("no card could be posted; unset the RELAY_SLACK_ and RELAY_DISCORD_ variables to see the demo in this terminal")

// narrator is a chat platform that also tells the demo's reader how each post went.
type narrator struct {
	approval.Chat
	demo     *demo
	platform string
	hasToken bool // otherwise Chat is the terminal
}

func (n narrator) Post(ctx context.Context, channel string, m approval.Message) (approval.Ref, approval.Hold, error) {
	ref, hold, err := n.Chat.Post(ctx, channel, m)
	to := approval.Destination{Platform: n.platform, Channel: channel}
	switch {
	case err != nil:
		trouble := fmt.Sprintf("Could not post to %s: %v", to, err)
		_, told := n.demo.troubles.LoadOrStore(trouble, true)
		if !told {
			n.demo.say("%s", trouble)
		}
	case m.Kind == approval.Ask && !n.demo.options.Inbox:
		if n.hasToken {
			n.demo.say("The card went to %s. Its link works on this machine only.", to)
		} else if n.platform != console.Platform {
			n.demo.say("That card is for %s, which has no token here.", to)
		}
		if !n.demo.cardIsUp.Swap(true) && !n.demo.undecidable.Load() {
			n.demo.say("Open the link in a browser, and decide. Ctrl-C quits.")
		}
	}
	return ref, hold, err
}
