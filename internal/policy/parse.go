package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"gaterelay/relay"
)

const (
	maxFileBytes  = 4 << 20
	maxNameLength = 48
	defaultName   = "default"
)

// validName allows nothing that chat would read as a link or a mention.
var validName = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9][A-Za-z0-9_-]{0,%d}$`, maxNameLength-1))

// Environment is what a policy depends on outside its file.
type Environment struct {
	Default   []relay.Target      // the channel "default"
	Platforms map[string]Platform // by the key that names them in a channel

	Approvers      []string // RELAY_APPROVERS, from ParseApprovers
	AnyoneWithLink bool     // RELAY_APPROVERS is the word AnyoneWithLink
	SignIn         bool     // the relay's page knows who is there

	Gate          bool // Gate is enabled
	GateOwnPage   bool // RELAY_GATE_REVIEW=relay
	Wardcell      bool // wardcell is enabled
	CanDecideGate bool // RELAY_GATE_SECRET_HEADER is set

	// Offline skips the checks that depend on the deployment, for use in CI.
	Offline bool
}

// Platform is a chat platform that a channel can name.
type Platform struct {
	Configured   bool
	ParseChannel func(string) (string, error)
	ParseMention func(string) (string, error)
}

// serves reports whether questions that the matcher covers are known to arrive from the source.
func (env *Environment) serves(m *matcher, source relay.Source) bool {
	enabled := source == relay.SourceGate && env.Gate || source == relay.SourceWardcell && env.Wardcell
	return !env.Offline && enabled && m.covers(source)
}

// Load reads and checks a policy file. With an empty path there are no rules,
// and everything goes to the default channel.
func Load(path string, env Environment) (*Policy, error) {
	if path == "" {
		return Parse("", nil, env)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy file: %w", err)
	}
	return Parse(path, data, env)
}

// Parse checks the text of a policy file. Its error has one line for each
// problem, which starts with name and a line number if the file is at fault.
func Parse(name string, data []byte, env Environment) (*Policy, error) {
	root, err := decodeDocument(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	p := parser{reader: reader{file: name}, env: env}
	sections := p.mapping(root, "the policy file", "channels", "routes", "rules")
	// A section whose entries are all commented out is as good as none.
	maps.DeleteFunc(sections, func(_ string, n *yaml.Node) bool { return isNull(n) })

	p.readChannels(sections["channels"])
	policy := &Policy{channels: p.channels, routes: p.readRoutes(sections["routes"]), rules: p.readRules(sections["rules"])}
	p.checkDefaultApprovers(policy.routes)
	if err := p.err(); err != nil {
		return nil, err
	}
	return policy, nil
}

// decodeDocument returns the file's one document, or nil if it is empty.
func decodeDocument(data []byte) (*yaml.Node, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("a policy file may hold at most %d MiB", maxFileBytes>>20)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%w (the file must be YAML in UTF-8, indented with spaces, with quotes around a value that starts with * or @)", err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf(`line %d: a second YAML document starts here; remove the "---" and merge the two`, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

type parser struct {
	reader
	env      Environment
	channels map[string][]relay.Target
}

// uniqueName reads the name of a channel, route or rule. taken holds the lines of the earlier ones.
func (p *parser) uniqueName(n *yaml.Node, kind string, taken map[string]int) string {
	if !p.scalar(n, "name") {
		return ""
	}
	key := strings.ToLower(n.Value)
	switch {
	case !validName.MatchString(n.Value):
		p.failf(n.Line, `%s name %q must be at most %d letters, digits, "-" and "_", and start with a letter or digit`, kind, n.Value, maxNameLength)
	case key == defaultName && kind != "rule":
		p.failf(n.Line, "the %s %q is built in; choose another name", kind, defaultName)
	case taken[key] > 0:
		p.failf(n.Line, "line %d already has a %s named %q", taken[key], kind, n.Value)
	default:
		taken[key] = n.Line
	}
	return n.Value
}
