package policy

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gaterelay/internal/approval"
)

const (
	// keyPrefix starts each key that NewKey makes, so that people and scanners know it for a secret.
	keyPrefix  = "relay_ask_"
	hashPrefix = "sha256:"
)

// agent is one entry of "agents".
type agent struct {
	name    string
	line    int
	owner   string // in an approver's spelling, or ""
	keyHash []byte // the SHA-256 of its key, or nil
}

// NewKey returns a new key for an agent, and its hash as a policy file holds it.
func NewKey() (key, hash string) {
	key = keyPrefix + rand.Text()
	return key, fmt.Sprintf("%s%x", hashPrefix, sha256.Sum256([]byte(key)))
}

// AgentOfKeyHash returns the name of the agent whose key has this SHA-256. Its time does not
// tell how near a wrong one came.
func (p *Policy) AgentOfKeyHash(hash [sha256.Size]byte) (name string, found bool) {
	for i := range p.agents {
		if subtle.ConstantTimeCompare(hash[:], p.agents[i].keyHash) == 1 {
			name, found = p.agents[i].name, true
		}
	}
	return name, found
}

// HasKeys reports whether any agent has a key, and so may ask directly.
func (p *Policy) HasKeys() bool { return p.env.keys }

// Owner returns an agent's owner, spelled as an approver is, or "".
func (p *Policy) Owner(agentName string) string {
	if i := slices.IndexFunc(p.agents, func(a agent) bool { return a.name == agentName }); i >= 0 {
		return p.agents[i].owner
	}
	return ""
}

// Owners implements relay.Policy.
func (p *Policy) Owners() (owners []string) {
	for _, a := range p.agents {
		if a.owner != "" {
			owners = append(owners, a.owner)
		}
	}
	return owners
}

// CheckAgentName says why a name cannot stand under "agents".
func CheckAgentName(name string) error {
	switch {
	case name == "" || name != strings.TrimSpace(name) || hasHidden(name) || hasUnprintable(name):
		return fmt.Errorf("the agent's name %+q is empty, or holds a hidden character or a space at its edge", name)
	case strings.ContainsAny(name, wildcards):
		return fmt.Errorf("the agent's name %q holds a wildcard; list each agent by its whole name", name)
	}
	return nil
}

// ParseOwner checks an agent's owner, and returns it in the form of an approver.
func ParseOwner(entry string) (string, error) {
	owner, err := parseApprover(entry)
	if owner == approval.OwnerWord {
		return "", errors.New("say who the owner is, as in ana@example.com")
	}
	return owner, err
}

// parseKeyHash never quotes its text, which may be the key itself, pasted by mistake.
func parseKeyHash(text string) ([]byte, error) {
	digits, hasPrefix := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), hashPrefix)
	hash, err := hex.DecodeString(digits)
	switch {
	case !hasPrefix || err != nil || len(hash) != sha256.Size:
		return nil, errors.New(`write "sha256:" and the 64 digits of the key's hash, never the key itself; "relay key NAME" prints both`)
	case [sha256.Size]byte(hash) == sha256.Sum256(nil):
		return nil, errors.New(`this is the hash of an empty key; make one with "relay key NAME"`)
	}
	return hash, nil
}

func (p *parser) readAgents(n *yaml.Node) (agents []agent) {
	lineOfKey := map[string]int{}
	for _, e := range p.entries(n, "agents") {
		var values mapping
		if !isNull(e.value) { // as it is once its key's line is deleted
			values = p.mapping(e.value, "an agent", "owner", "key")
		}
		a := agent{
			name:    e.key.Value,
			line:    e.key.Line,
			owner:   parsed(&p.reader, values["owner"], "owner", ParseOwner),
			keyHash: parsed(&p.reader, values["key"], "key", parseKeyHash),
		}
		if err := CheckAgentName(a.name); err != nil {
			p.failf(a.line, "%v", err)
		}
		if a.keyHash != nil {
			if line := lineOfKey[string(a.keyHash)]; line > 0 {
				p.failf(a.line, "the agent on line %d has the same key; give each its own", line)
			}
			p.checkKeysAreGuarded(a.line)
			lineOfKey[string(a.keyHash)], p.env.keys = a.line, true
		}
		if a.owner != "" {
			p.checkOwnerIsKnown(&a)
		}
		agents = append(agents, a)
	}
	return agents
}

// checkKeysAreGuarded keeps a question from the door off any route that is open to whoever
// has the link. An agent with a shell may well be able to read the chat.
func (p *parser) checkKeysAreGuarded(line int) {
	if env := &p.env; !env.Offline && !env.keys && len(env.Approvers) == 0 { // once is enough
		p.failf(line, "an agent with a key needs RELAY_APPROVERS to name people or groups, since it might read its own link in chat")
	}
}
