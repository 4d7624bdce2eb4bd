package safetext

import "strings"

const (
	pemDashes  = "-----"
	pemBegin   = pemDashes + "BEGIN "
	pemEnd     = pemDashes + "END "
	minPEMLine = 32
)

var pemLabelChars = newCharset(upperList + " ")

// appendPrivateKey adds the key material of a PEM block, if one begins at i.
// Only full lines of base64, and a padded last one, count as key material:
// whatever else stands in the block stays visible.
func appendPrivateKey(found []span, s string, i int) []span {
	if !strings.HasPrefix(s[i:], pemBegin) {
		return found
	}
	i += len(pemBegin)
	label := s[i : i+pemLabelChars.prefix(s[i:])]
	if !strings.Contains(label, "PRIVATE KEY") {
		return found
	}
	lastLine := -1 // where the latest line of key material ended
	for i += len(label); i < len(s) && !strings.HasPrefix(s[i:], pemEnd) && !strings.HasPrefix(s[i:], pemBegin); {
		gapStart := i
		i += lineBreaks(s[i:])
		n := base64Chars.padded(s[i:])
		continues := gapStart == lastLine
		switch {
		case continues && (n >= minPEMLine || n > 0 && n%4 == 0 && s[i+n-1] == '='):
			found[len(found)-1].end, lastLine = i+n, i+n
		case n >= minPEMLine:
			found, lastLine = append(found, span{i, i + n}), i+n
		case n == 0 && i == gapStart:
			n = 1
		}
		i += n
	}
	return found
}

// lineBreaks returns the length of the line breaks that s starts with, real or
// escaped as in JSON.
func lineBreaks(s string) int {
	n := 0
	for {
		switch rest := s[n:]; {
		case strings.HasPrefix(rest, "\n"), strings.HasPrefix(rest, "\r"):
			n++
		case strings.HasPrefix(rest, `\n`), strings.HasPrefix(rest, `\r`):
			n += 2
		default:
			return n
		}
	}
}
