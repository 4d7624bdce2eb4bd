package plugin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"gaterelay/internal/config/envvalue"
	"gaterelay/internal/longpoll"
)

// SettingsFile is where the plugin looks for what its environment does not set.
const SettingsFile = "/etc/wardcell/relay.env"

const (
	urlVar        = longpoll.URLVariable
	sandboxVar    = "RELAY_SANDBOX_NAME"
	secretVar     = "RELAY_WARDCELL_SECRET"
	secretFileVar = secretVar + envvalue.FileSuffix

	minSecret = 16
)

// Config says which relay to ask, and for whom.
type Config struct {
	RelayURL string // https, or http on loopback
	Secret   string
	Sandbox  string       // the name that reviewers and rules see
	HTTP     *http.Client // nil for httpx.NewClient
}

// LoadConfig takes each setting from the environment, or else from the file at
// path, which need not exist. Run checks the values.
func LoadConfig(getenv func(string) string, path string) (Config, error) {
	file, err := readSettings(path)
	if err != nil {
		return Config{}, err
	}
	settings := map[string]string{}
	for _, name := range []string{urlVar, sandboxVar, secretVar, secretFileVar} {
		settings[name], err = envvalue.Clean(getenv(name))
		if err != nil {
			return Config{}, fmt.Errorf("%s %w", name, err)
		}
	}
	setting := func(name string) string { return strings.TrimSpace(cmp.Or(settings[name], file[name])) }
	cfg := Config{RelayURL: setting(urlVar), Sandbox: setting(sandboxVar)}

	secret, secretFile := settings[secretVar], settings[secretFileVar]
	if secret == "" && secretFile == "" {
		secret, secretFile = file[secretVar], file[secretFileVar]
	}
	cfg.Secret, err = envvalue.Secret(secretVar, secret, secretFile)
	if err != nil {
		return Config{}, err
	}
	if cfg.Sandbox == "" {
		cfg.Sandbox, err = os.Hostname()
		if err != nil {
			return Config{}, fmt.Errorf("set %s, since the hostname is unknown: %w", sandboxVar, err)
		}
	}
	return cfg, nil
}

func checkSecret(secret string) error {
	switch {
	case secret == "":
		return notSet(secretVar)
	case len(secret) < minSecret:
		return fmt.Errorf("%s has under %d characters; copy the relay's", secretVar, minSecret)
	case strings.ContainsFunc(secret, unicode.IsControl):
		return fmt.Errorf("%s holds a line break or control character; save it as one line of UTF-8", secretVar)
	}
	return nil
}

func parseRelayURL(address string) (*url.URL, error) {
	if address == "" {
		return nil, notSet(urlVar)
	}
	return longpoll.ParseURL(address)
}

func notSet(name string) error {
	return fmt.Errorf("%s is not set in the environment or in %s", name, SettingsFile)
}
