package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gaterelay/internal/approval"
	"gaterelay/internal/config"
)

const secret = "a-secret-of-enough-length"

type env = map[string]string

// setEnv makes a working configuration the whole environment, then applies changes.
func setEnv(t *testing.T, changes env) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "RELAY_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	working := env{"RELAY_GATE_SECRET": secret, "RELAY_GATE_URL": "https://agents.example.com", "RELAY_SLACK_TOKEN": "token", "RELAY_SLACK_CHANNEL": "C0123456789"}
	for _, variables := range []env{working, changes} {
		for name, value := range variables {
			t.Setenv(name, value)
		}
	}
}

func load(t *testing.T, changes env) *config.Config {
	t.Helper()
	setEnv(t, changes)
	cfg, err := config.Load()
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestValuesAsPeopleSaveThem(t *testing.T) {
	for _, saved := range []string{secret + "\n", secret + "\r\n", "\ufeff" + secret, `"` + secret + `"` + "\r", " " + secret} {
		for _, changes := range []env{{"RELAY_GATE_SECRET": saved}, {"RELAY_GATE_SECRET": "", "RELAY_GATE_SECRET_FILE": file(t, saved)}} {
			if got := load(t, changes).GateSecret; got != secret {
				t.Errorf("%q was read as %q", saved, got)
			}
		}
	}
	cfg := load(t, env{
		"RELAY_GATE_TIMEOUT": "1d", "RELAY_WARDCELL_TIMEOUT": "", "RELAY_SLACK_CHANNEL": "https://example.slack.com/archives/C0123456789", "RELAY_SLACK_MENTION": "<@U0123456789>, @here",
		"RELAY_GATE_WATCH": "False", "RELAY_LOG_FORMAT": "JSON",
	})
	want := &approval.Target{Destination: approval.Destination{Platform: "slack", Channel: "C0123456789"}, Mentions: []string{"U0123456789", "here"}}
	if diff := cmp.Diff(want, &cfg.DefaultTargets()[0]); diff != "" || cfg.GateWatch || !cfg.LogJSON {
		t.Errorf("watch %t, JSON %t\n%s", cfg.GateWatch, cfg.LogJSON, diff)
	}
	if cfg.GateTimeout != 24*time.Hour || cfg.WardcellTimeout != 24*time.Hour {
		t.Errorf("1d is %s, and the default for an empty value %s", cfg.GateTimeout, cfg.WardcellTimeout)
	}
}

func TestEveryProblemIsNamedAtOnceAndNoValueIsQuoted(t *testing.T) {
	for name, test := range map[string]struct {
		changes env
		want    []string
	}{
		"bad values": {
			env{"RELAY_LISTEN": "8080", "RELAY_SLACK_RATE": "NaN", "RELAY_MAX_PENDING": "0", "RELAY_RETENTION": secret, "RELAY_LOG_LEVEL": secret},
			[]string{"RELAY_LISTEN", "RELAY_SLACK_RATE", "RELAY_MAX_PENDING", "RELAY_RETENTION", "RELAY_LOG_LEVEL"},
		},
		"halves of features": {
			env{"RELAY_GATE_URL": "", "RELAY_DISCORD_CHANNEL": "1180000000000000000", "RELAY_TLS_KEY_FILE": "key.pem", "RELAY_WARDCELL_SECRET": secret + "2"},
			[]string{"RELAY_GATE_URL", "RELAY_DISCORD_TOKEN", "RELAY_TLS_CERT_FILE", "RELAY_PUBLIC_URL"},
		},
		"weak secrets": {
			env{"RELAY_GATE_SECRET_PREVIOUS": "short", "RELAY_WARDCELL_SECRET": secret, "RELAY_PUBLIC_URL": "https://relay.example.com", "RELAY_SEAL_KEY": secret},
			[]string{"RELAY_GATE_SECRET_PREVIOUS", "RELAY_WARDCELL_SECRET", "RELAY_SEAL_KEY"},
		},
		"tokens in the clear": {
			env{"RELAY_PUBLIC_URL": "http://relay.example.com", "RELAY_SLACK_API_URL": "http://slack.example.com/api/"},
			[]string{"RELAY_PUBLIC_URL", "RELAY_SLACK_API_URL"},
		},
		"two lines in a file":    {env{"RELAY_SLACK_TOKEN": "", "RELAY_SLACK_TOKEN_FILE": file(t, secret+"\n"+secret)}, []string{"RELAY_SLACK_TOKEN"}},
		"a value and a file":     {env{"RELAY_GATE_SECRET_FILE": file(t, secret)}, []string{"RELAY_GATE_SECRET"}},
		"PostgreSQL has no key":  {env{"RELAY_DATABASE": "postgres://relay:" + secret + "@db/relay"}, []string{"RELAY_SEAL_KEY"}},
		"one header, two uses":   {env{"RELAY_GATE_SECRET_HEADER": "authorization", "RELAY_GATE_AUTHORIZATION": "Bearer " + secret}, []string{"RELAY_GATE_AUTHORIZATION"}},
		"the relay's own page":   {env{"RELAY_GATE_REVIEW": "relay"}, []string{"RELAY_PUBLIC_URL"}},
		"the inbound header too": {env{"RELAY_GATE_INBOUND_HEADER": "Authorization", "RELAY_GATE_AUTHORIZATION": "Bearer " + secret}, []string{"RELAY_GATE_AUTHORIZATION"}},
		"sign-in to no page":     {env{"RELAY_IDENTITY_HEADER": "X-Email"}, []string{"RELAY_TRUSTED_PROXIES", "RELAY_GATE_REVIEW", "RELAY_PUBLIC_URL"}},
		"nothing to watch":       {env{"RELAY_POLICY_WATCH": "true"}, []string{"RELAY_POLICY"}},
		"a blank list":           {env{"RELAY_APPROVERS": ""}, []string{"RELAY_APPROVERS"}},
		"an empty list":          {env{"RELAY_APPROVERS": " , "}, []string{"RELAY_APPROVERS"}},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, test.changes)
			_, err := config.Load()
			named := regexp.MustCompile(`(?m)^RELAY_\w+`).FindAllString(fmt.Sprint(err), -1)
			if diff := cmp.Diff(test.want, named, cmpopts.SortSlices(strings.Compare)); diff != "" || strings.Contains(err.Error(), secret) {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

// refusal returns the line of Load's error that is about a variable.
func refusal(t *testing.T, name string, changes env) string {
	t.Helper()
	setEnv(t, changes)
	_, err := config.Load()
	if strings.Contains(fmt.Sprint(err), secret) {
		t.Errorf("the error holds the secret: %v", err)
	}
	return regexp.MustCompile(`(?m)^` + name + `: .*`).FindString(fmt.Sprint(err))
}

func TestNoSettingTakesACommentOrAPlaceholder(t *testing.T) {
	for text, cause := range map[string]string{
		secret + " # as in Gate": "comment", " # only for a while": "comment", "${SOME_OTHER_VARIABLE}": "placeholder",
	} {
		for _, v := range config.Defaults().Env.All() {
			cases := map[string]env{v.Name: {v.Name: text}}
			if name := v.Name + "_FILE"; v.Secret {
				cases[name] = env{v.Name: "", name: file(t, text+"\n")}
			}
			for name, changes := range cases {
				if got := refusal(t, name, changes); !strings.Contains(got, cause) {
					t.Errorf("%s with %q: got %q", name, text, got)
				}
			}
			if name := v.Name + "_FILE"; v.Secret && !strings.Contains(refusal(t, name, env{v.Name: "", name: text}), cause) {
				t.Errorf("%s=%s was not refused for its %s", name, text, cause)
			}
		}
	}
}

func TestValuesThatCannotMeanWhatWasTyped(t *testing.T) {
	const otherKind = "connection string"
	for _, test := range []struct{ name, value, cause string }{
		{"RELAY_DATABASE", "Server=pg;Port=5432;User Id=app;Password=" + secret, otherKind},
		{"RELAY_DATABASE", "Data Source=relay.db", otherKind},
		{"RELAY_DATABASE", "host=pg dbname=relay", otherKind},
		{"RELAY_DATABASE", "jdbc:postgresql://pg/relay", otherKind},
		{"RELAY_DATABASE", "postgres:/app:" + secret + "@pg/relay", otherKind},
		{"RELAY_DATABASE", "app:" + secret + "@pg/relay", otherKind},
		{"RELAY_DATABASE", "postgres//app:" + secret + "@pg/relay", otherKind},
		{"RELAY_DATABASE", "//app:" + secret + "@pg/relay", otherKind},
		{"RELAY_DATABASE", "u:" + secret + "@tcp(db)/relay", otherKind},
		{"RELAY_DATABASE", "app/" + secret + "@db:1521/relay", otherKind},
		{"RELAY_DATABASE", "mysql://app:" + secret + "@db", otherKind},
		{"RELAY_DATABASE", "10.0.0.7:5432", otherKind},
		{"RELAY_DATABASE", "sqlite:relay.db", otherKind},
		{"RELAY_DATABASE", "relay.db?mode=rwc", otherKind},
		{"RELAY_DATABASE", ":memory:", otherKind},
		{"RELAY_DATABASE", "postgres://app:$DB_PASSWORD@pg/relay", "placeholder"},
		{"RELAY_DATABASE", "~/relay.db", "only a shell"},
		{"RELAY_DATABASE", `"relay.db`, "quote"},
		{"RELAY_DATABASE", "#state", "comment"},
		{"RELAY_LISTEN", "127.0.0.1:", "host:port"},
		{"RELAY_LISTEN", ":80800", "host:port"},
		{"RELAY_GATE_TIMEOUT", "00:10:00", "length of time"},
		{"RELAY_GATE_TIMEOUT", "0s", "length of time"},
		{"RELAY_GATE_SECRET", file(t, "a secret in a file"), "add _FILE"},
		{"RELAY_GATE_SECRET", secret + "\u200b", "invisible"},
		{"RELAY_SEAL_KEY_FILE", secret, "no such file"},
		{"RELAY_SEAL_KEY_FILE", file(t, "\n"), "empty"},
		{"RELAY_SEAL_KEY_FILE", file(t, strings.Repeat("k", 65<<10)), "over 64 KiB"},
		{"RELAY_SEAL_KEY_FILE", file(t, "RELAY_SEAL_KEY="+secret+secret), "NAME=value"},
	} {
		if got := refusal(t, test.name, env{test.name: test.value}); !strings.Contains(got, test.cause) {
			t.Errorf("%s=%s: got %q, want %q", test.name, test.value, got, test.cause)
		}
	}
	setEnv(t, env{"RELAY_DATABASE": "other.db # ours"})
	if got := config.Read().Database; got != "" {
		t.Errorf("a refused database was replaced by %s", got)
	}
	for _, path := range []string{"relay.db", "/var/lib/env=prod/relay.db", "./a=b.db", `C:\Gate Relay\relay.db`, "/srv/c#/état.db"} {
		if got := load(t, env{"RELAY_DATABASE": path}).Database; got != path {
			t.Errorf("%s was read as %s", path, got)
		}
	}
}

func TestTheAuthorizationFileIsReadAgain(t *testing.T) {
	path := file(t, "Bearer first\n")
	authorization := load(t, env{"RELAY_GATE_AUTHORIZATION_FILE": path}).GateAuthorization
	for _, step := range [][2]string{{"Bearer second\n", "Bearer second"}, {"", "Bearer second"}} {
		if err := os.WriteFile(path, []byte(step[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := authorization(); got != step[1] {
			t.Errorf("with %q in the file, got %q", step[0], got)
		}
	}
}

func TestUnknownVariablesAreReportedButNotKubernetesOwn(t *testing.T) {
	setEnv(t, env{
		"RELAY_SLACK_CHANEL": "x", "RELAY_PORT": "8080", "RELAY_URL": "https://relay.example.com", "RELAY_ASK_KEY": "x",
		"RELAY_SERVICE_HOST": "x", "RELAY_SERVICE_PORT_HTTP": "80", "RELAY_PORT_80_TCP_ADDR": "x", "RELAY_METRICS_PORT": "tcp://x:9090",
	})
	unknown := config.Unknown()
	if len(unknown) != 2 || !strings.HasPrefix(unknown[0], "RELAY_PORT ") || !strings.HasSuffix(unknown[1], "did you mean RELAY_SLACK_CHANNEL?") {
		t.Errorf("got %q", unknown)
	}
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented []*config.Variable
	defaults := env{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(RELAY_\\w+)` \\|(?: `(.*?)`)? \\| (\\*Secret)?").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, &config.Variable{Name: row[1], Secret: row[3] != ""})
		if row[2] != "" {
			defaults[row[1]] = row[2]
		}
	}
	byName := cmpopts.SortSlices(func(a, b *config.Variable) bool { return a.Name < b.Name })
	if diff := cmp.Diff(config.Defaults().Env.All(), documented, byName, cmpopts.IgnoreUnexported(config.Variable{})); diff != "" {
		t.Errorf("docs/configuration.md is out of step:\n%s", diff)
	}

	unset, spelledOut := load(t, nil), load(t, defaults)
	values := cmp.Options{cmpopts.IgnoreTypes(config.Variable{}), cmp.Exporter(func(reflect.Type) bool { return true })}
	if diff := cmp.Diff(unset, spelledOut, values); diff != "" {
		t.Errorf("a documented default is not the real one:\n%s", diff)
	}
}
