package policy

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// maxDecodings is how many layers of percent-encoding a server is assumed to remove.
const maxDecodings = 3

// pathReadings returns the paths that a server might take a path for. They are in
// lower case, since many servers ignore it.
func pathReadings(sent string) []string {
	readings := []string{sent}
	if sent == "" {
		return readings
	}
	current := sent
	for range maxDecodings + 1 {
		for _, reading := range []string{current, path.Clean(current), path.Clean(plainSegments(current))} {
			reading = strings.TrimSuffix(reading, "/")
			readings = append(readings, reading, reading+"/", percentDecode(reading))
		}
		decoded := percentDecode(current)
		if decoded == current {
			break
		}
		current = decoded
	}
	for i, reading := range readings {
		readings[i] = strings.ToLower(reading)
	}
	slices.Sort(readings)
	return slices.Compact(readings)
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
