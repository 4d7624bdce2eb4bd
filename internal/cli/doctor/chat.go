package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/server"
)

// checkChats checks the channels that the policy names, or the default ones if it is bad.
func (d *doctor) checkChats(ctx context.Context, rules *policy.Policy, post bool) {
	targets := d.cfg.DefaultTargets()
	if rules != nil {
		targets = rules.Targets()
	}
	for _, platform := range slices.Sorted(maps.Keys(d.clients.Platforms)) {
		chat := d.clients.Platforms[platform]
		if !d.checkToken(ctx, platform, chat) {
			continue
		}
		for _, to := range targets {
			if to.Platform == platform && to.Channel != "" && d.checkChannel(ctx, platform, chat, to.Channel, post) {
				d.checkMentions(ctx, chat, to)
			}
		}
	}
}

func (d *doctor) checkMentions(ctx context.Context, chat server.Platform, to approval.Target) {
	subject, prefix := to.Platform+" mention", to.Channel+": "
	if len(to.Mentions) == 0 {
		d.skip(subject, prefix+"none is set, so a card there pings nobody")
		return
	}
	checker, ok := chat.(server.MentionChecker)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	problems, err := checker.CheckMentions(ctx, to.Channel, to.Mentions)
	for _, problem := range problems {
		d.failChat(subject, prefix, problem)
	}
	if err != nil {
		d.failChat(subject, prefix, err)
	} else if len(problems) == 0 {
		d.pass(subject, prefix+"no role's settings stop a ping")
	}
}

func (d *doctor) checkToken(ctx context.Context, platform string, chat server.Platform) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	who, err := chat.Identify(ctx)
	if err != nil {
		d.failChat(platform+" token", "", err)
		return false
	}
	d.pass(platform+" token", who)
	return true
}

func (d *doctor) checkChannel(ctx context.Context, platform string, chat server.Platform, channel string, post bool) (usable bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*checkTimeout)
	defer cancel()
	subject, prefix := platform+" channel", channel+": "
	checked, err := chat.CheckChannel(ctx, channel)
	if err == nil && post {
		err = postTestCard(ctx, chat, channel)
	}
	switch {
	case err != nil:
		d.failChat(subject, prefix, err)
	case post:
		d.pass(subject, prefix+"a test card was posted and edited")
	case checked:
		d.pass(subject, prefix+"the bot can see it; --post proves that it may post")
	default:
		d.skip(subject, prefix+"only a post can tell; run again with --post")
	}
	return err == nil
}

func (d *doctor) failChat(subject, prefix string, err error) {
	failure, ok := errors.AsType[*approval.ChatError](err)
	if !ok {
		failure = &approval.ChatError{Cause: err.Error()}
	}
	d.fail(subject, prefix+failure.Cause, cmp.Or(failure.Fix, "try again; if it lasts, check the way from here to the platform (HTTPS_PROXY, SSL_CERT_FILE)"))
}

// testCard words the test card. It names no guard, since the relay may serve any of them.
type testCard struct{}

func (testCard) Profile() *approval.Profile {
	return &approval.Profile{Name: "the test", Title: "A test of this channel", Asker: "The command", Verb: "post"}
}

func (testCard) Describe(q *approval.Question) approval.Description {
	return approval.Description{Subject: q.Tool, Detail: q.Preview}
}

// postTestCard takes a card through its life, and pings nobody.
func postTestCard(ctx context.Context, chat approval.Chat, channel string) error {
	now := time.Now()
	request := approval.Request{
		Question: approval.Question{
			Guard:     testCard{},
			Tool:      "test_card",
			Agent:     "relay doctor",
			Preview:   "This is a test. Nothing is waiting for an answer.",
			ExpiresAt: now.Add(time.Minute),
		},
		ReceivedAt: now,
		Route:      &approval.Route{},
		Secrets:    approval.Secrets{Link: "https://example.com/"},
		Status:     approval.Status{State: approval.Open},
	}
	message := approval.Message{Kind: approval.Ask, Key: rand.Text()[:20], Requests: []approval.Request{request}}
	ref, _, err := chat.Post(ctx, channel, message)
	if err != nil {
		return err
	}
	request.Secrets, request.Status = approval.Secrets{}, approval.Status{State: approval.Withdrawn, ClosedAt: now}
	message.Requests = []approval.Request{request}
	_, err = chat.Edit(ctx, ref, message)
	return err
}
