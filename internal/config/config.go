// Package config reads the relay's settings from the environment, and checks them
// all at once. It builds no clients, makes no calls and creates no files.
//
// To add a setting, name its variable in Env, give it a field in Config and a line in
// parse, and add a row to docs/configuration.md. Rules between settings are in check.go.
package config

import (
	"errors"
	"log/slog"
	"time"

	"gaterelay/discord"
	"gaterelay/internal/gate"
	"gaterelay/slack"
)

// Config is every setting. A zero value turns its feature off, and a value that was refused
// is zero too. URLs have no trailing slash.
type Config struct {
	Env *Env // what each value was read from, and what is wrong with it

	Listen        string
	TLSCertFile   string
	TLSKeyFile    string
	Database      string // the path of a SQLite file, or a PostgreSQL URL
	SealKey       string
	AdvertiseURL  string
	Policy        string
	PolicyWatch   bool
	Retention     time.Duration // zero keeps everything
	MetricsListen string
	LogLevel      slog.Level
	LogJSON       bool

	GateSecret         string
	GateSecretPrevious string
	GateAddresses      gate.Addresses
	GateSecretHeader   string
	GateInboundHeader  string
	GateAuthorization  func() string // gives the current token; nil if there is none
	GateTimeout        time.Duration
	GateWatch          bool
	GateOwnPage        bool // cards link to the relay's page, and not to Gate's

	SlackToken   string
	SlackChannel string
	SlackMention []string
	SlackAPIURL  string
	SlackRate    float64 // posts a second

	DiscordToken   string
	DiscordChannel string
	DiscordMention []string
	DiscordAPIURL  string

	WardcellSecret         string
	WardcellSecretPrevious string
	WardcellTimeout        time.Duration
	MaxPending             int

	PublicURL           string
	Approvers           ApproverList
	OIDCIssuer          string // as typed, since it must equal the provider's own spelling
	OIDCClientID        string
	OIDCClientSecret    string
	OIDCScopes          []string
	OIDCGroupsClaim     string
	OIDCTrustEmails     bool
	SlackClientID       string
	SlackClientSecret   string
	DiscordClientID     string
	DiscordClientSecret string
	IdentityHeader      string
	TrustedProxies      []string
}

// parse gives each variable its type and its default.
func parse(env *Env) *Config {
	return &Config{
		Env: env,

		Listen:        valueOr(&env.Listen, parseAddress, "127.0.0.1:8080"),
		TLSCertFile:   value(&env.TLSCertFile, parsePath),
		TLSKeyFile:    value(&env.TLSKeyFile, parsePath),
		Database:      valueOr(&env.Database, parseDatabase, "relay.db"),
		SealKey:       value(&env.SealKey, parseSealKey),
		AdvertiseURL:  value(&env.AdvertiseURL, parseURL),
		Policy:        value(&env.Policy, parsePath),
		PolicyWatch:   value(&env.PolicyWatch, parseBool),
		Retention:     value(&env.Retention, parseRetention),
		MetricsListen: value(&env.MetricsListen, parseAddress),
		LogLevel:      valueOr(&env.LogLevel, parseLogLevel, slog.LevelInfo),
		LogJSON:       value(&env.LogJSON, either("text", "json")),

		GateSecret:         value(&env.GateSecret, parseSharedSecret),
		GateSecretPrevious: value(&env.GateSecretPrevious, parseSharedSecret),
		GateAddresses:      value(&env.GateAddresses, gate.ParseAddresses),
		GateSecretHeader:   value(&env.GateSecretHeader, parseHeader),
		GateInboundHeader:  value(&env.GateInboundHeader, parseHeader),
		GateAuthorization:  freshToken(&env.GateAuthorization),
		GateTimeout:        valueOr(&env.GateTimeout, parseDuration, 10*time.Minute),
		GateWatch:          valueOr(&env.GateWatch, parseBool, true),
		GateOwnPage:        value(&env.GateOwnPage, either("gate", "relay")),

		SlackToken:   value(&env.SlackToken, parseToken),
		SlackChannel: value(&env.SlackChannel, slack.ParseChannel),
		SlackMention: value(&env.SlackMention, mentions(slack.ParseMention)),
		SlackAPIURL:  valueOr(&env.SlackAPIURL, parseSecureURL, "https://slack.com/api"),
		SlackRate:    valueOr(&env.SlackRate, parseRate, 1),

		DiscordToken:   value(&env.DiscordToken, parseToken),
		DiscordChannel: value(&env.DiscordChannel, discord.ParseChannel),
		DiscordMention: value(&env.DiscordMention, mentions(discord.ParseMention)),
		DiscordAPIURL:  valueOr(&env.DiscordAPIURL, parseSecureURL, "https://discord.com/api"),

		WardcellSecret:         value(&env.WardcellSecret, parseSharedSecret),
		WardcellSecretPrevious: value(&env.WardcellSecretPrevious, parseSharedSecret),
		WardcellTimeout:        valueOr(&env.WardcellTimeout, parseDuration, 24*time.Hour),
		MaxPending:             valueOr(&env.MaxPending, parseCount, 256),

		PublicURL:           value(&env.PublicURL, parseSecureURL),
		Approvers:           value(&env.Approvers, parseApprovers),
		OIDCIssuer:          value(&env.OIDCIssuer, parseIssuer),
		OIDCClientID:        value(&env.OIDCClientID, parseText),
		OIDCClientSecret:    value(&env.OIDCClientSecret, parseToken),
		OIDCScopes:          value(&env.OIDCScopes, parseScopes),
		OIDCGroupsClaim:     valueOr(&env.OIDCGroupsClaim, parseText, "groups"),
		OIDCTrustEmails:     value(&env.OIDCTrustEmails, parseBool),
		SlackClientID:       value(&env.SlackClientID, parseText),
		SlackClientSecret:   value(&env.SlackClientSecret, parseToken),
		DiscordClientID:     value(&env.DiscordClientID, parseText),
		DiscordClientSecret: value(&env.DiscordClientSecret, parseToken),
		IdentityHeader:      value(&env.IdentityHeader, parseHeader),
		TrustedProxies:      value(&env.TrustedProxies, parseList),
	}
}

// Defaults returns the settings of an empty environment.
func Defaults() *Config { return parse(newEnv()) }

// Read reads every setting and judges none, for a command that needs only a few of them
// and asks each one's Variable for its Err. A relay that is to serve uses Load.
func Read() *Config { return parse(readEnv()) }

// Load reads the settings of a relay that is to serve. Its error has a line for each
// problem; the Config then holds what could be read, and is good only for finding more.
func Load() (*Config, error) {
	c := Read()
	return c, errors.Join(valueProblems(c.Env.All()...), c.conflicts())
}

// LoadDatabase returns where the database is. Problems with other settings do not count:
// whoever reads the audit log need not be able to open the other secrets' files.
func LoadDatabase() (string, error) {
	c := Read()
	return c.Database, c.Env.Database.Err()
}
