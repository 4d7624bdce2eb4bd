package config

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"gaterelay/internal/config/envvalue"
	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

// serviceLink matches what Kubernetes injects for a Service whose name starts with "relay".
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)$`)

// Unknown describes each RELAY_ variable that nothing reads, most likely a typo.
func Unknown() []string {
	known := []string{"RELAY_URL", "RELAY_SANDBOX_NAME", "RELAY_ASK_KEY", "RELAY_ASK_KEY_FILE"} // the plugin's and relay-ask's
	for _, v := range newEnv().All() {
		known = append(known, v.Name)
		if v.Secret {
			known = append(known, v.Name+envvalue.FileSuffix)
		}
	}
	var unknown []string
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		injected := serviceLink.MatchString(name) || strings.HasSuffix(name, "_PORT") && strings.HasPrefix(value, "tcp://")
		if !strings.HasPrefix(strings.ToUpper(name), "RELAY_") || slices.Contains(known, name) || injected {
			continue
		}
		report := safetext.Flat(name) + " is not a setting, and is ignored"
		if near, ok := wording.Nearest(name, known); ok {
			report += ": did you mean " + near + "?"
		}
		unknown = append(unknown, report)
	}
	slices.Sort(unknown)
	return unknown
}
