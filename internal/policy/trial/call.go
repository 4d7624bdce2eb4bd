package trial

import (
	"slices"
	"strconv"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/safetext"
)

// describeCall puts on one line, inert, the fields of a question that a policy reads.
func describeCall(q *approval.Question) string {
	var parts []string
	add := func(key string, values ...string) {
		if strings.Join(values, "") != "" {
			parts = append(parts, key+" "+policy.Quote(values...))
		}
	}
	add("agent", q.Agent)
	add("tool", q.Tool)
	add("findings", policy.FindingIDs(q)...)
	add("preview", q.Preview)
	add("directory", q.Directory)
	if n := q.Network; n != nil {
		add("host", n.Host)
		parts = append(parts, "port "+strconv.Itoa(n.Port))
		add("protocol", n.Protocol)
		add("method", n.Method)
		add("path", n.Path)
		add("zone", n.Zone)
	}
	return strings.Join(parts, ", ")
}

// subjectOf returns the one word that says most about a question: its host or its tool.
func subjectOf(q *approval.Question) string {
	if q.Network != nil {
		return q.Network.Host
	}
	return q.Tool
}

// callFields lists all of a question that a suggested rule names.
func callFields(q *approval.Question) []string {
	if n := q.Network; n != nil {
		return []string{string(q.Source), q.Agent, n.Host, strconv.Itoa(n.Port), n.Protocol, n.Method, n.Path, n.Zone}
	}
	return append([]string{string(q.Source), q.Agent, q.Tool, q.Preview}, policy.FindingIDs(q)...)
}

// wasMasked reports whether a field that rules read has had a credential taken out.
func wasMasked(q *approval.Question) bool {
	return safetext.Masked(q.Run) || slices.ContainsFunc(callFields(q), safetext.Masked)
}
