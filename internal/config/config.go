// Package config reads the relay's settings from the environment, and checks them
// all at once. It builds no clients, makes no calls and creates no files.
//
// To add a setting, add a line to Config and a row to docs/configuration.md. The field's
// type says how it is parsed (kinds.go), and rules between settings are in check.go.
package config

import "errors"

// Config is every setting. The tag "unset" gives a field's default. It takes the place of
// envconfig's "default", which does not apply to a variable that is set but empty. A field
// without it has the zero Value, which turns its feature off. A field tagged "secret" can
// also come from the file that NAME_FILE names.
type Config struct {
	Listen        Address   `envconfig:"RELAY_LISTEN" unset:"127.0.0.1:8080"`
	TLSCertFile   Path      `envconfig:"RELAY_TLS_CERT_FILE"`
	TLSKeyFile    Path      `envconfig:"RELAY_TLS_KEY_FILE"`
	Database      Database  `envconfig:"RELAY_DATABASE" unset:"relay.db" secret:"true"`
	SealKey       SealKey   `envconfig:"RELAY_SEAL_KEY" secret:"true"`
	AdvertiseURL  URL       `envconfig:"RELAY_ADVERTISE_URL"`
	Policy        Path      `envconfig:"RELAY_POLICY"`
	Retention     Retention `envconfig:"RELAY_RETENTION" unset:"never"`
	MetricsListen Address   `envconfig:"RELAY_METRICS_LISTEN"`
	LogLevel      LogLevel  `envconfig:"RELAY_LOG_LEVEL" unset:"info"`
	LogJSON       LogFormat `envconfig:"RELAY_LOG_FORMAT" unset:"text"`

	GateSecret         SharedSecret  `envconfig:"RELAY_GATE_SECRET" secret:"true"`
	GateSecretPrevious SharedSecret  `envconfig:"RELAY_GATE_SECRET_PREVIOUS" secret:"true"`
	GateAddresses      GateAddresses `envconfig:"RELAY_GATE_URL"`
	GateSecretHeader   Header        `envconfig:"RELAY_GATE_SECRET_HEADER"`
	GateInboundHeader  Header        `envconfig:"RELAY_GATE_INBOUND_HEADER"`
	GateAuthorization  Token         `envconfig:"RELAY_GATE_AUTHORIZATION" secret:"true"`
	GateTimeout        Duration      `envconfig:"RELAY_GATE_TIMEOUT" unset:"10m"`
	GateWatch          Bool          `envconfig:"RELAY_GATE_WATCH" unset:"true"`
	GateOwnPage        ReviewPage    `envconfig:"RELAY_GATE_REVIEW" unset:"gate"`

	SlackToken   Token         `envconfig:"RELAY_SLACK_TOKEN" secret:"true"`
	SlackChannel SlackChannel  `envconfig:"RELAY_SLACK_CHANNEL"`
	SlackMention SlackMentions `envconfig:"RELAY_SLACK_MENTION"`
	SlackAPIURL  SecureURL     `envconfig:"RELAY_SLACK_API_URL" unset:"https://slack.com/api/"`
	SlackRate    Rate          `envconfig:"RELAY_SLACK_RATE" unset:"1"`

	DiscordToken   Token           `envconfig:"RELAY_DISCORD_TOKEN" secret:"true"`
	DiscordChannel DiscordChannel  `envconfig:"RELAY_DISCORD_CHANNEL"`
	DiscordMention DiscordMentions `envconfig:"RELAY_DISCORD_MENTION"`
	DiscordAPIURL  SecureURL       `envconfig:"RELAY_DISCORD_API_URL" unset:"https://discord.com/api/"`

	WardcellSecret         SharedSecret `envconfig:"RELAY_WARDCELL_SECRET" secret:"true"`
	WardcellSecretPrevious SharedSecret `envconfig:"RELAY_WARDCELL_SECRET_PREVIOUS" secret:"true"`
	WardcellTimeout        Duration     `envconfig:"RELAY_WARDCELL_TIMEOUT" unset:"24h"`
	MaxPending             Count        `envconfig:"RELAY_MAX_PENDING" unset:"256"`

	PublicURL           SecureURL `envconfig:"RELAY_PUBLIC_URL"`
	Approvers           Approvers `envconfig:"RELAY_APPROVERS"`
	OIDCIssuer          Issuer    `envconfig:"RELAY_OIDC_ISSUER"`
	OIDCClientID        Text      `envconfig:"RELAY_OIDC_CLIENT_ID"`
	OIDCClientSecret    Token     `envconfig:"RELAY_OIDC_CLIENT_SECRET" secret:"true"`
	OIDCScopes          Scopes    `envconfig:"RELAY_OIDC_SCOPES"`
	OIDCGroupsClaim     Text      `envconfig:"RELAY_OIDC_GROUPS_CLAIM" unset:"groups"`
	OIDCTrustEmails     Bool      `envconfig:"RELAY_OIDC_TRUST_EMAILS" unset:"false"`
	SlackClientID       Text      `envconfig:"RELAY_SLACK_CLIENT_ID"`
	SlackClientSecret   Token     `envconfig:"RELAY_SLACK_CLIENT_SECRET" secret:"true"`
	DiscordClientID     Text      `envconfig:"RELAY_DISCORD_CLIENT_ID"`
	DiscordClientSecret Token     `envconfig:"RELAY_DISCORD_CLIENT_SECRET" secret:"true"`
	IdentityHeader      Header    `envconfig:"RELAY_IDENTITY_HEADER"`
	TrustedProxies      List      `envconfig:"RELAY_TRUSTED_PROXIES"`
}

// Load reads the settings of a relay that is to serve. Its error has a line for each
// problem; the Config then holds what could be read, and is good only for finding more.
func Load() (*Config, error) {
	c := Read()
	return c, errors.Join(valueProblems(c.fields()...), c.conflicts())
}

// LoadDatabase returns where the database is. Problems with other settings do not count:
// whoever reads the audit log need not be able to open the other secrets' files.
func LoadDatabase() (string, error) {
	c := Read()
	return c.Database.Value, c.Database.Err()
}
