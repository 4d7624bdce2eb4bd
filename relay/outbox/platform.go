package outbox

import (
	"context"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// retryRate bounds the calls of all the failing channels of a platform, as when its token
// is revoked. Discord bans an address that is refused 10,000 times in ten minutes.
var retryRate = schedule.Rate{N: 10, Per: time.Second}

// platform holds what all of a platform's channels share.
type platform struct {
	chat     approval.Chat
	limits   approval.Limits
	channels []*channel
	flushing bool // the relay is stopping, so nothing is held back to keep chat calm

	posts, edits, calls, retries schedule.Pacer
	editSpacer                   editSpacer
	sharedEdits                  editBudget
}

func (o *Outbox) platform(name string) *platform {
	if o.platforms[name] == nil {
		chat := o.chats[name]
		if chat == nil {
			chat = removedChat{}
		}
		limits := chat.Limits()
		o.platforms[name] = &platform{
			chat: chat, limits: limits,
			edits: schedule.Pacer{Rate: schedule.Rate(limits.Edits)}, calls: schedule.Pacer{Rate: schedule.Rate(limits.Calls)},
			retries:    schedule.Pacer{Rate: retryRate},
			editSpacer: newEditSpacer(limits.Edits),
		}
	}
	return o.platforms[name]
}

// editBudget returns the budget for a new channel, which has its own unless the platform
// limits edits across channels.
func (p *platform) editBudget() *editBudget {
	if p.limits.Edits.N > 0 {
		return &p.sharedEdits
	}
	return &editBudget{}
}

// removedChat stands for a platform that a stored request names and the
// configuration no longer has.
type removedChat struct{}

var errRemoved = &approval.ChatError{Class: approval.ClassCredentials, Cause: "this platform is no longer configured", Fix: "set its token again"}

func (removedChat) Post(context.Context, string, approval.Message) (approval.Ref, approval.Hold, error) {
	return approval.Ref{}, approval.Hold{}, errRemoved
}

func (removedChat) Edit(context.Context, approval.Ref, approval.Message) (approval.Hold, error) {
	return approval.Hold{}, errRemoved
}
func (removedChat) Share(*approval.Request) approval.Share {
	return approval.Share{Entry: 1, Repeat: 1}
}
func (removedChat) Limits() approval.Limits { return approval.Limits{} }
