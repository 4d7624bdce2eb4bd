package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gaterelay/internal/approval"
)

const (
	maxFileBytes  = 4 << 20
	maxNameLength = 48
	defaultName   = "default"
)

// validName allows nothing that chat would read as a link or a mention.
var validName = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9][A-Za-z0-9_-]{0,%d}$`, maxNameLength-1))

// errEmpty is for a file that says nothing. That is what an interrupted write or a failed
// template leaves behind, and taking it at its word would drop every rule and approver.
var errEmpty = errors.New(`the policy file is empty; to have no rules, write "rules: []" in it or unset RELAY_POLICY`)

// Load reads and checks a policy file. With an empty path there are no rules,
// and everything goes to the default channel.
func Load(path string, env Environment) (*Policy, error) {
	if path == "" {
		return Parse("", nil, env)
	}
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, env)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy file: %w", err)
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("%s: %w", path, errEmpty)
	}
	return data, nil
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// Parse checks the text of a policy file. Its error has one line for each problem,
// which starts with name and a line number if the file is at fault. Text of length zero
// stands for no file at all.
func Parse(name string, data []byte, env Environment) (*Policy, error) {
	root, err := decodeDocument(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	p := parser{reader: reader{problems: problems{file: name}}, env: env, sources: env.sources()}
	// A key that starts with "x-" holds anchors for the rest of the file.
	entries := slices.DeleteFunc(p.entries(root, "the policy file"), func(e entry) bool { return strings.HasPrefix(e.key.Value, "x-") })
	sections := p.byKey(entries, "the policy file", "agents", "channels", "routes", "rules")
	// A section whose entries are all commented out is as good as none.
	maps.DeleteFunc(sections, func(_ string, n *yaml.Node) bool { return isNull(n) })
	if len(data) > 0 && len(sections) == 0 && p.found == nil {
		return nil, fmt.Errorf("%s: %w", name, errEmpty)
	}

	p.readChannels(sections["channels"])
	agents := p.readAgents(sections["agents"])
	policy := &Policy{file: name, env: p.env, agents: agents, sources: p.sources, channels: p.channels, routes: p.readRoutes(sections["routes"])}
	policy.rules = p.readRules(sections["rules"], policy.routes)
	p.checkDefaultApprovers(policy.routes)
	p.checkSlackGroups(policy.Approvers())
	if p.nodesRead > maxNodes { // the other problems may only be what was left unread
		return nil, fmt.Errorf("%s: with its aliases and merge keys written out, the file has over %d keys and values", name, maxNodes)
	}
	if p.found != nil {
		return nil, errors.New(strings.Join(p.lines(), "\n"))
	}
	if len(data) > 0 {
		policy.hash = hashOf(data)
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

// parser reads one policy file, and checks it against the environment as it goes.
// The channels and agents are read first, since routes depend on them.
type parser struct {
	reader
	env      Environment
	sources  sources
	channels map[string][]approval.Target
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
