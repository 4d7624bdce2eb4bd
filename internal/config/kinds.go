//nolint:revive // Every Decode here implements envconfig.Decoder, and its type has the comment.
package config

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"gaterelay/discord"
	"gaterelay/internal/config/envvalue"
	"gaterelay/internal/gate"
	"gaterelay/slack"
)

// The kinds of value that a setting can hold. Each is an envconfig.Decoder.
type (
	// Text is one line of anything.
	Text struct{ setting[string] }
	// List is words separated by commas.
	List struct{ setting[[]string] }
	// Bool is true or false.
	Bool struct{ setting[bool] }
	// Count is a whole number, 1 or more.
	Count struct{ setting[int] }
	// Rate is a number of posts a second.
	Rate struct{ setting[float64] }
	// Duration is a length of time above zero, such as 90m or 1d.
	Duration struct{ setting[time.Duration] }
	// Retention is a Duration, or "never", which is zero.
	Retention struct{ setting[time.Duration] }
	// Path is the name of a file.
	Path struct{ setting[string] }
	// Database is the path of a SQLite file, or a PostgreSQL URL.
	Database struct{ setting[string] }
	// Address is a host and port to listen on.
	Address struct{ setting[string] }
	// URL is an http or https base, without its trailing slash.
	URL struct{ setting[string] }
	// SecureURL is a URL that tokens travel to: https, unless it is on loopback.
	SecureURL struct{ setting[string] }
	// Issuer is a SecureURL kept as it was typed, since it must equal the provider's own spelling.
	Issuer struct{ setting[string] }
	// Header is the name of an HTTP header.
	Header struct{ setting[string] }
	// Token is a secret that another service issued.
	Token struct{ setting[string] }
	// SharedSecret is a secret that the operator chose, and so must be long enough.
	SharedSecret struct{ setting[string] }
	// SealKey is a SharedSecret that is long enough to encrypt with.
	SealKey struct{ setting[string] }
	// LogLevel is the least severe level that is logged.
	LogLevel struct{ setting[slog.Level] }
	// LogFormat is true for "json" and false for "text".
	LogFormat struct{ setting[bool] }
	// ReviewPage is true for "relay", the relay's own page, and false for "gate".
	ReviewPage struct{ setting[bool] }
	// GateAddresses are the bases that Gate's links may lead to.
	GateAddresses struct{ setting[gate.Addresses] }
	// Approvers are those who may decide where a route names nobody.
	Approvers struct{ setting[ApproverList] }
	// Scopes are OAuth scopes, separated by spaces or commas.
	Scopes struct{ setting[[]string] }
	// SlackChannel is a channel's id or #name.
	SlackChannel struct{ setting[string] }
	// SlackMentions are whom to ping on Slack.
	SlackMentions struct{ setting[[]string] }
	// DiscordChannel is a channel's id.
	DiscordChannel struct{ setting[string] }
	// DiscordMentions are whom to ping on Discord.
	DiscordMentions struct{ setting[[]string] }
)

func (s *Text) Decode(text string) error           { return s.decode(text, parseText) }
func (s *List) Decode(text string) error           { return s.decode(text, parseList) }
func (s *Bool) Decode(text string) error           { return s.decode(text, parseBool) }
func (s *Count) Decode(text string) error          { return s.decode(text, parseCount) }
func (s *Rate) Decode(text string) error           { return s.decode(text, parseRate) }
func (s *Duration) Decode(text string) error       { return s.decode(text, parseDuration) }
func (s *Retention) Decode(text string) error      { return s.decode(text, parseRetention) }
func (s *Path) Decode(text string) error           { return s.decode(text, parsePath) }
func (s *Database) Decode(text string) error       { return s.decode(text, parseDatabase) }
func (s *Address) Decode(text string) error        { return s.decode(text, parseAddress) }
func (s *URL) Decode(text string) error            { return s.decode(text, parseURL) }
func (s *SecureURL) Decode(text string) error      { return s.decode(text, parseSecureURL) }
func (s *Issuer) Decode(text string) error         { return s.decode(text, parseIssuer) }
func (s *Header) Decode(text string) error         { return s.decode(text, parseHeader) }
func (s *Token) Decode(text string) error          { return s.decode(text, parseToken) }
func (s *SharedSecret) Decode(text string) error   { return s.decode(text, parseSharedSecret) }
func (s *SealKey) Decode(text string) error        { return s.decode(text, parseSealKey) }
func (s *LogLevel) Decode(text string) error       { return s.decode(text, parseLogLevel) }
func (s *LogFormat) Decode(text string) error      { return s.decode(text, either("text", "json")) }
func (s *ReviewPage) Decode(text string) error     { return s.decode(text, either("gate", "relay")) }
func (s *GateAddresses) Decode(text string) error  { return s.decode(text, gate.ParseAddresses) }
func (s *Approvers) Decode(text string) error      { return s.decode(text, parseApprovers) }
func (s *Scopes) Decode(text string) error         { return s.decode(text, parseScopes) }
func (s *DiscordChannel) Decode(text string) error { return s.decode(text, discord.ParseChannel) }

// Decode drops leading space first: in "NAME= #approvals" the # starts no comment.
func (s *SlackChannel) Decode(text string) error {
	return s.decode(strings.TrimSpace(text), slack.ParseChannel)
}

func (s *SlackMentions) Decode(text string) error {
	return s.decode(text, mentions(slack.ParseMention))
}

func (s *DiscordMentions) Decode(text string) error {
	return s.decode(text, mentions(discord.ParseMention))
}

// Fresh returns a function that gives the token, read from its file anew each time since
// such tokens are often short-lived. While the file is being replaced, the last good value
// stands. It returns nil if there is no token.
func (s *Token) Fresh() func() string {
	if s.Value == "" {
		return nil
	}
	var last atomic.Pointer[string]
	last.Store(&s.Value)
	return func() string {
		if s.file != "" {
			if fresh, err := envvalue.ReadFile(s.file); err == nil {
				last.Store(&fresh)
			}
		}
		return *last.Load()
	}
}
