package safetext

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

// slashlessSchemes make a link without "//".
var slashlessSchemes = []string{"http", "https", "ftp", "file", "mailto", "tel", "sms", "sip", "callto", "facetime", "skype", "xmpp", "magnet"}

// otherTopLevels end a host name although the public suffix list has no rule
// for them alone. "xn" starts every punycode label.
var otherTopLevels = []string{"xn", "za", "internal", "intranet", "local", "localhost", "localdomain", "lan", "corp", "home", "svc", "example", "test", "invalid"}

// address matches what is surely one: a scheme or "www.", and the host after it, in
// which masks and escapes may stand. A lone "s" needs a host, since sed has s://:/:.
var address = regexp.MustCompile(`(?i)(?:(?:[a-z][a-z0-9+.-]+|[a-rt-z])://(?:(?:[^\s/"',;|]|\[masked \d+ chars\])*@)?|s://\b|\bmailto:\b|\bwww\.\b)` +
	`(?:[\pL\pN_.:@%~+\x{2066}-\x{2069}-]|\\[ux]|\[masked \d+ chars\])*`)

// defangAddresses is for code, where a dot is far more often syntax than part of a
// host. It alters nothing after the host: https[:]//example[.]com/run.sh.
func defangAddresses(s string) string {
	var out strings.Builder
	for at, ok := findAddress(s); ok; at, ok = findAddress(s) {
		found := s[at.start:at.end]
		if strings.HasPrefix(s[at.end-1:], "://") { // the host ran into another address
			found = s[at.start : at.end+len("//")]
		}
		out.WriteString(s[:at.start])
		s = s[at.start+len(found):]
		if hasPrefixFold(found, "mailto:") {
			found = found[:len("mailto")] + "[:]" + found[len("mailto:"):]
		}
		host := strings.TrimRight(found, ".") // a full stop after it
		out.WriteString(defangHost(host) + found[len(host):])
	}
	return out.String() + s
}

// findAddress returns the first address in s. The pattern is
// slow, so it is tried only from the first word that could hold one.
func findAddress(s string) (span, bool) {
	for i := range len(s) {
		if s[i] == '.' && hasSuffixFold(s[:i], "www") || s[i] == ':' && (strings.HasPrefix(s[i:], "://") || hasSuffixFold(s[:i], "mailto")) {
			word := strings.LastIndexByte(s[:i], ' ') + 1
			if at := address.FindStringIndex(s[word:]); at != nil {
				return span{word + at[0], word + at[1]}, true
			}
			break
		}
	}
	return span{}, false
}

var hostBrackets = strings.NewReplacer("://", "[:]//", ".", "[.]")

func defangHost(s string) string { return hostBrackets.Replace(s) }

// defangAnyLink is for plain style. It brackets each character that would let a chat
// client see a link. Dots in names such as schema.table and main.go stay, because no
// host ends that way.
func defangAnyLink(s string) string {
	var out strings.Builder
	done := 0
	for i, r := range s {
		var links bool
		end := i + utf8.RuneLen(r)
		switch r {
		case ':':
			links = endsScheme(s[:i], s[end:])
		case '@':
			links = joinsAddress(s[:i], s[end:])
		case '.':
			links = joinsHost(s[:i], s[end:])
		case '。', '．', '｡': // browsers read these as dots
			links = isTopLevel(s[end : end+letters.prefix(s[end:])])
		}
		if links {
			out.WriteString(s[done:i])
			out.WriteString("[" + s[i:end] + "]")
			done = end
		}
	}
	if done == 0 {
		return s
	}
	out.WriteString(s[done:])
	return out.String()
}

func endsScheme(before, after string) bool {
	if strings.HasPrefix(after, "//") {
		return true
	}
	return after != "" && after[0] != ' ' &&
		slices.ContainsFunc(slashlessSchemes, func(scheme string) bool { return hasSuffixFold(before, scheme) })
}

func joinsAddress(before, after string) bool {
	rest, dotted := strings.CutPrefix(after[base64URL.prefix(after):], ".")
	return endsInWord(before) && dotted && letters.prefix(rest) > 0
}

func joinsHost(before, after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case !endsInWord(before):
		return false
	case next >= utf8.RuneSelf:
		return unicode.IsLetter(next)
	case hasSuffixFold(before, "www"):
		return alphanumerics[next]
	case digits[next]:
		return endsInThreeOctets(before)
	}
	n := letters.prefix(after)
	return n > 1 && (isTopLevel(after[:n]) || strings.HasPrefix(after[n:], "/"))
}

func endsInWord(s string) bool {
	return s != "" && !strings.ContainsRune(" \t\n/.\"'(", rune(s[len(s)-1]))
}

func endsInThreeOctets(s string) bool {
	for range 2 {
		rest := strings.TrimRight(s, digitList)
		if len(rest) == len(s) || !strings.HasSuffix(rest, ".") {
			return false
		}
		s = rest[:len(rest)-1]
	}
	return s != "" && digits[s[len(s)-1]]
}

func isTopLevel(label string) bool {
	if len(label) < 2 {
		return false
	}
	label = strings.ToLower(label)
	_, icann := publicsuffix.PublicSuffix("0-0." + label) // a name that no private rule covers
	return icann || slices.Contains(otherTopLevels, label)
}
