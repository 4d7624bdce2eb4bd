package config

import (
	"reflect"
	"strings"

	"github.com/kelseyhightower/envconfig"
)

// Env is the relay's environment variables, as text. One tagged "secret" can also come from
// the file that NAME_FILE names. envconfig converts none of them, because it would stop at
// the first bad value and quote it in the error.
type Env struct {
	Listen        Variable `envconfig:"RELAY_LISTEN"`
	TLSCertFile   Variable `envconfig:"RELAY_TLS_CERT_FILE"`
	TLSKeyFile    Variable `envconfig:"RELAY_TLS_KEY_FILE"`
	Database      Variable `envconfig:"RELAY_DATABASE" secret:"true"`
	SealKey       Variable `envconfig:"RELAY_SEAL_KEY" secret:"true"`
	AdvertiseURL  Variable `envconfig:"RELAY_ADVERTISE_URL"`
	Policy        Variable `envconfig:"RELAY_POLICY"`
	PolicyWatch   Variable `envconfig:"RELAY_POLICY_WATCH"`
	Retention     Variable `envconfig:"RELAY_RETENTION"`
	MetricsListen Variable `envconfig:"RELAY_METRICS_LISTEN"`
	LogLevel      Variable `envconfig:"RELAY_LOG_LEVEL"`
	LogJSON       Variable `envconfig:"RELAY_LOG_FORMAT"`

	GateSecret         Variable `envconfig:"RELAY_GATE_SECRET" secret:"true"`
	GateSecretPrevious Variable `envconfig:"RELAY_GATE_SECRET_PREVIOUS" secret:"true"`
	GateAddresses      Variable `envconfig:"RELAY_GATE_URL"`
	GateSecretHeader   Variable `envconfig:"RELAY_GATE_SECRET_HEADER"`
	GateInboundHeader  Variable `envconfig:"RELAY_GATE_INBOUND_HEADER"`
	GateAuthorization  Variable `envconfig:"RELAY_GATE_AUTHORIZATION" secret:"true"`
	GateTimeout        Variable `envconfig:"RELAY_GATE_TIMEOUT"`
	GateWatch          Variable `envconfig:"RELAY_GATE_WATCH"`
	GateOwnPage        Variable `envconfig:"RELAY_GATE_REVIEW"`

	SlackToken   Variable `envconfig:"RELAY_SLACK_TOKEN" secret:"true"`
	SlackChannel Variable `envconfig:"RELAY_SLACK_CHANNEL"`
	SlackMention Variable `envconfig:"RELAY_SLACK_MENTION"`
	SlackAPIURL  Variable `envconfig:"RELAY_SLACK_API_URL"`
	SlackRate    Variable `envconfig:"RELAY_SLACK_RATE"`

	DiscordToken   Variable `envconfig:"RELAY_DISCORD_TOKEN" secret:"true"`
	DiscordChannel Variable `envconfig:"RELAY_DISCORD_CHANNEL"`
	DiscordMention Variable `envconfig:"RELAY_DISCORD_MENTION"`
	DiscordAPIURL  Variable `envconfig:"RELAY_DISCORD_API_URL"`

	WardcellSecret         Variable `envconfig:"RELAY_WARDCELL_SECRET" secret:"true"`
	WardcellSecretPrevious Variable `envconfig:"RELAY_WARDCELL_SECRET_PREVIOUS" secret:"true"`
	WardcellTimeout        Variable `envconfig:"RELAY_WARDCELL_TIMEOUT"`
	MaxPending             Variable `envconfig:"RELAY_MAX_PENDING"`

	PublicURL           Variable `envconfig:"RELAY_PUBLIC_URL"`
	Approvers           Variable `envconfig:"RELAY_APPROVERS"`
	OIDCIssuer          Variable `envconfig:"RELAY_OIDC_ISSUER"`
	OIDCClientID        Variable `envconfig:"RELAY_OIDC_CLIENT_ID"`
	OIDCClientSecret    Variable `envconfig:"RELAY_OIDC_CLIENT_SECRET" secret:"true"`
	OIDCScopes          Variable `envconfig:"RELAY_OIDC_SCOPES"`
	OIDCGroupsClaim     Variable `envconfig:"RELAY_OIDC_GROUPS_CLAIM"`
	OIDCTrustEmails     Variable `envconfig:"RELAY_OIDC_TRUST_EMAILS"`
	SlackClientID       Variable `envconfig:"RELAY_SLACK_CLIENT_ID"`
	SlackClientSecret   Variable `envconfig:"RELAY_SLACK_CLIENT_SECRET" secret:"true"`
	DiscordClientID     Variable `envconfig:"RELAY_DISCORD_CLIENT_ID"`
	DiscordClientSecret Variable `envconfig:"RELAY_DISCORD_CLIENT_SECRET" secret:"true"`
	IdentityHeader      Variable `envconfig:"RELAY_IDENTITY_HEADER"`
	TrustedProxies      Variable `envconfig:"RELAY_TRUSTED_PROXIES"`
}

// newEnv returns an Env in which nothing is set.
func newEnv() *Env {
	env := new(Env)
	for declared, field := range reflect.ValueOf(env).Elem().Fields() {
		field.Set(reflect.ValueOf(Variable{Name: declared.Tag.Get("envconfig"), Secret: declared.Tag.Get("secret") != ""}))
	}
	return env
}

func readEnv() *Env {
	env := newEnv()
	envconfig.MustProcess("", env) // Variable.Decode never fails
	// In "NAME= #approvals" the # starts no comment.
	env.SlackChannel.text = strings.TrimSpace(env.SlackChannel.text)
	for _, v := range env.All() {
		v.text, v.problem = v.resolve()
	}
	return env
}

// All lists every variable.
func (e *Env) All() []*Variable {
	var all []*Variable
	for _, field := range reflect.ValueOf(e).Elem().Fields() {
		all = append(all, field.Addr().Interface().(*Variable))
	}
	return all
}
