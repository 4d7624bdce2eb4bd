package policy

import (
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"strings"

	"gaterelay/internal/approval"
)

// maxDecodings is how many layers of percent-encoding a server is assumed to remove.
const maxDecodings = 3

// input is one question in the form that patterns see. It lives for one evaluation.
// The other readings of its preview and path are worked out when a rule first needs them.
type input struct {
	question *approval.Question
	source   Source
	values   [fieldCount]string // but for the findings, of which there are several

	previews, paths []string
}

func newInput(q *approval.Question, source Source) input {
	source.Kind = kindOf(q)
	in := input{question: q, source: source}
	in.values[fieldAgent], in.values[fieldRun], in.values[fieldTool] = q.Agent, q.Run, q.Tool
	if n := q.Network; n != nil {
		in.values[fieldHost] = n.Host
		in.values[fieldPort] = strconv.Itoa(n.Port)
		in.values[fieldProtocol] = strings.ToLower(n.Protocol)
		in.values[fieldMethod] = strings.ToUpper(n.Method)
		in.values[fieldPath] = n.Path
		in.values[fieldZone] = n.Zone
	}
	return in
}

// previewReadings returns the preview as it is and, if that differs, with each
// run of white space as one space.
func (in *input) previewReadings() []string {
	if in.previews == nil {
		in.previews = slices.Compact([]string{in.question.Preview, singleSpaced(in.question.Preview)})
	}
	return in.previews
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// pathReadings returns the paths that a server might take the request's path for.
// They are in lower case, since many servers ignore it.
func (in *input) pathReadings() []string {
	if in.paths != nil {
		return in.paths
	}
	current := in.values[fieldPath]
	in.paths = []string{current}
	if current == "" {
		return in.paths
	}
	for range maxDecodings + 1 {
		for _, reading := range []string{current, path.Clean(current), path.Clean(plainSegments(current))} {
			reading = strings.TrimSuffix(reading, "/")
			in.paths = append(in.paths, reading, reading+"/", percentDecode(reading))
		}
		decoded := percentDecode(current)
		if decoded == current {
			break
		}
		current = decoded
	}
	for i, reading := range in.paths {
		in.paths[i] = strings.ToLower(reading)
	}
	slices.Sort(in.paths)
	in.paths = slices.Compact(in.paths)
	return in.paths
}

// plainSegments reads a backslash as a slash and drops ";parameters", as some servers do.
func plainSegments(p string) string {
	segments := strings.Split(strings.ReplaceAll(p, `\`, "/"), "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";")
	}
	return strings.Join(segments, "/")
}

// percentDecode differs from url.PathUnescape in going on past a malformed
// escape, which would otherwise shield the rest of the path.
func percentDecode(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if decoded, err := hex.AppendDecode(out, []byte(s[i+1:i+3])); err == nil {
				out, i = decoded, i+2
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// Plainest returns the same texts for all the calls that a rule for one of them might match.
// A rule cannot demand exactly one set of findings or the lack of a zone, and one that
// refuses takes the widest reading of a preview or a path.
func Plainest(q *approval.Question) []string {
	n := q.Network
	if n == nil {
		return []string{q.Agent, q.Tool, singleSpaced(q.Preview)}
	}
	decoded := n.Path
	for range maxDecodings + 1 {
		decoded = percentDecode(decoded)
	}
	return []string{q.Agent, n.Host, strconv.Itoa(n.Port), n.Protocol, strings.ToUpper(n.Method), strings.ToLower(path.Clean(plainSegments(decoded)))}
}
