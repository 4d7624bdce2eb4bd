package callview

import (
	"regexp"
	"slices"
	"strings"
)

// A role is a guess at how much a field bears on the decision, from most to least. It only
// orders fields, so a wrong guess hides nothing where there is room for them all.
type role uint8

const (
	roleAction  role = iota // what is run
	roleTarget              // what it is done to, and how much
	roleEdit                // a diff
	roleShort               // any other value that is read at a glance
	roleContent             // any other value
	roleBulk                // many fields under one key
	roleID                  // which may tell calls apart, but says little about them
	roleProse               // what the agent has to say for itself
)

// The usual keys, in the form that plainName gives.
var (
	actionKeys = strings.Fields("command cmd script code sql query statement")
	pathKeys   = strings.Fields("path filepath file filename notebookpath")
	targetKeys = append(strings.Fields("amount currency method url host to cc bcc recipient recipients table"), pathKeys...)
	// routineKeys say how a coding agent waits for its command, and should take no room from that.
	routineKeys = strings.Fields("timeout timeoutms runinbackground")
	proseKeys   = strings.Fields("description reason justification rationale explanation purpose instruction comment note notes")
)

// longID matches a UUID, a hash, and the like of cus_9s6XKzkNRiz8i3.
var longID = regexp.MustCompile(`^([[:xdigit:]-]{20,}|[a-z]{2,8}_[[:alnum:]]*\d[[:alnum:]]{9,})$`)

// maxShort is the most bytes in a value that is read at a glance.
const maxShort = 32

func roleOf(key, text string) role {
	switch name := plainName(key); {
	case slices.Contains(actionKeys, name):
		return roleAction
	case slices.Contains(targetKeys, name):
		return roleTarget
	case slices.Contains(proseKeys, name):
		return roleProse
	case slices.Contains(routineKeys, name),
		len(text) <= maxInline && (longID.MatchString(text) || strings.HasSuffix(name, "id") && len(text) > maxShort/2):
		return roleID
	case len(text) <= maxShort && !strings.Contains(text, "\n"):
		return roleShort
	}
	return roleContent
}

// plainName makes filePath and file_path one. No key that is known here is long.
func plainName(key string) string {
	if len(key) > maxShort {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(key, "_", ""))
}
