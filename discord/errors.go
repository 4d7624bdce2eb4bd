package discord

import (
	"errors"
	"net/http"
	"strconv"

	"gaterelay/internal/approval"
)

const codeReplyNeedsHistory = 160002

const (
	fixToken       = "set RELAY_DISCORD_TOKEN to a token from Reset Token on the application's Bot page (not the client secret or public key)"
	fixChannel     = "check the channel's id: right-click the channel and choose Copy Link"
	fixPermissions = "give the bot View Channel, Send Messages and Read Message History in this channel (in a thread, Send Messages in Threads too)"
	fixAccess      = "add the bot to the server with the link from `relay setup discord`, and " + fixPermissions
	fixChannelKind = "choose a text channel or a thread: a bot cannot post straight into a forum or a category"
	fixThread      = "reopen the thread, or choose another channel"
	fixMentionable = `turn on "Allow anyone to @mention this role" under Server Settings, Roles`
	fixCloudflare  = "let any proxy in between pass the User-Agent header on unchanged, or call Discord from another address"
	fixAddress     = "check RELAY_DISCORD_API_URL and any proxy in between"
)

// diagnosis is the kind of a failure, what its code means, and what the operator can do about it.
type diagnosis struct {
	class   approval.Class
	meaning string
	fix     string
}

// knownCodes are from https://discord.com/developers/docs/topics/opcodes-and-status-codes.
// Discord's own messages are never quoted, since they can echo what we sent.
var knownCodes = map[int]diagnosis{
	20016: {approval.ClassWait, "slow mode", ""},
	20022: {approval.ClassWait, "announcement rate limit", ""},
	20028: {approval.ClassWait, "channel rate limit", ""},
	20029: {approval.ClassWait, "server rate limit", ""},
	30046: {approval.ClassWait, "too many edits of old messages", ""},
	40062: {approval.ClassWait, "service rate limit", ""},

	130000: {approval.ClassRetry, "overloaded", ""},
	40333:  {approval.ClassRetry, "blocked by Cloudflare", fixCloudflare}, // a 403, but no permission is missing

	40001: {approval.ClassCredentials, "unauthorised", fixToken},
	50014: {approval.ClassCredentials, "invalid token", fixToken},

	10003:                 {approval.ClassChannel, "unknown channel", fixChannel},
	50001:                 {approval.ClassChannel, "missing access", fixAccess},
	50013:                 {approval.ClassChannel, "missing permissions", fixPermissions},
	50008:                 {approval.ClassChannel, "not a text channel", fixChannelKind},
	50024:                 {approval.ClassChannel, "wrong kind of channel", fixChannelKind},
	160005:                {approval.ClassChannel, "locked thread", fixThread},
	codeReplyNeedsHistory: {approval.ClassChannel, "cannot reply without history", fixPermissions},

	50035:  {approval.ClassBody, "invalid body", ""},
	200000: {approval.ClassBody, "blocked by AutoMod", ""},
	200001: {approval.ClassBody, "title blocked by AutoMod", ""},
	240000: {approval.ClassBody, "blocked by the link filter", ""},

	10008: {approval.ClassDeleted, "unknown message", ""},
	50005: {approval.ClassFrozen, "another author's message", fixPermissions},
	50083: {approval.ClassFrozen, "archived thread", fixThread},
}

func (r *response) Error() string {
	text := "Discord answered HTTP " + strconv.Itoa(r.status)
	if r.Code != 0 {
		text += ", code " + strconv.Itoa(r.Code)
	}
	if d, known := knownCodes[r.Code]; known {
		text += " (" + d.meaning + ")"
	}
	return text
}

func hasCode(err error, code int) bool {
	refusal, ok := errors.AsType[*response](err)
	return ok && refusal.Code == code
}

// classify says what kind of failure a refusal is, and how to fix it.
func (r *response) classify() *approval.ChatError {
	d, known := knownCodes[r.Code]
	if !known || r.status == http.StatusTooManyRequests {
		d = r.diagnoseStatus()
	}
	if d.class == approval.ClassFrozen && r.method != http.MethodPatch {
		d.class = approval.ClassChannel
	}
	return &approval.ChatError{Class: d.class, Cause: r.Error(), Fix: d.fix, MaybeBody: r.status == http.StatusInternalServerError}
}

func (r *response) diagnoseStatus() diagnosis {
	switch {
	case r.status == http.StatusTooManyRequests:
		return diagnosis{class: approval.ClassWait}
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout:
		return diagnosis{class: approval.ClassRetry}
	case r.status == http.StatusUnauthorized:
		return diagnosis{class: approval.ClassCredentials, fix: fixToken}
	case r.status == http.StatusForbidden:
		return diagnosis{class: approval.ClassChannel, fix: fixAccess}
	case r.status == http.StatusBadRequest, r.status == http.StatusRequestEntityTooLarge:
		return diagnosis{class: approval.ClassBody}
	}
	return diagnosis{class: approval.ClassRetry, fix: fixAddress}
}
