package safetext

import "strings"

// keyFormat is an API key that a fixed prefix gives away.
type keyFormat struct {
	prefix  string
	body    *charset
	minBody int
}

var keyFormats = []keyFormat{
	{"sk-", keyChars, 20},
	{"sk_live_", alphanumerics, 16}, {"sk_test_", alphanumerics, 16}, {"rk_live_", alphanumerics, 16}, {"whsec_", alphanumerics, 16},
	{"ghp_", alphanumerics, 20}, {"gho_", alphanumerics, 20}, {"ghu_", alphanumerics, 20}, {"ghs_", alphanumerics, 20}, {"ghr_", alphanumerics, 20},
	{"github_pat_", keyChars, 20}, {"glpat-", keyChars, 20},
	{"xoxb-", keyChars, 10}, {"xoxp-", keyChars, 10}, {"xoxa-", keyChars, 10}, {"xoxr-", keyChars, 10}, {"xoxs-", keyChars, 10}, {"xapp-", keyChars, 10},
	{"AKIA", alphanumerics, 16}, {"ASIA", alphanumerics, 16}, {"AIza", keyChars, 30}, {"ya29.", keyChars, 20},
	{"npm_", alphanumerics, 30}, {"pypi-", keyChars, 50}, {"hf_", alphanumerics, 30}, {"SG.", dottedChars, 60},
}

const (
	jwtPrefix = "eyJ"
	minJWT    = 20
	// minRandomRun is more letters and digits in a row than the words of most names have.
	minRandomRun = 12
)

// openings marks the pairs of bytes at which a credential can be announced, so
// that clean text costs one look-up a byte.
var openings = func() (pairs [1 << 16]bool) {
	starts := []string{jwtPrefix, "--", "-u", "be", "Be", "BE", "ba", "Ba", "BA"}
	for _, format := range keyFormats {
		starts = append(starts, format.prefix)
	}
	for c := byte(' '); c <= '~'; c++ {
		starts = append(starts, ":"+string(c), "="+string(c))
	}
	for _, start := range starts {
		pairs[pairAt(start, 0)] = true
	}
	return pairs
}()

func pairAt(s string, i int) uint16 { return uint16(s[i]) | uint16(s[i+1])<<8 }

// scanner finds credentials in one pass. Each of its finders looks at offset
// i, and returns the empty span if no credential is announced there.
type scanner struct {
	text string
	// noJWTBefore keeps a long run without a dot from being read again and again.
	noJWTBefore int
}

func findCredentials(s string) []span {
	var found []span
	for from := 0; from < len(s); {
		// No token runs into a PEM line's dashes: masking those would move the
		// bounds of a block, and a second Mask would see another text.
		to := len(s)
		if i := strings.Index(s[from:], pemDashes); i >= 0 {
			to = from + i
		}
		found = (&scanner{text: s[:to]}).appendCredentials(found, from)
		found = appendPrivateKey(found, s, to)
		from = to + 1
	}
	return mergeOverlaps(found)
}

func (sc *scanner) appendCredentials(found []span, from int) []span {
	// A credential can start well after its announcement, with another in between,
	// as in https://KEY:password@host.
	var furthest span
	for i, s := from, sc.text; i+1 < len(s); i++ {
		switch {
		case !openings[pairAt(s, i)]:
		case furthest.start <= i && i < furthest.end:
			i = furthest.end - 1
		default:
			if hit := sc.credential(i); hit.end > hit.start {
				if found = append(found, hit); hit.end > furthest.end {
					furthest = hit
				}
			}
		}
	}
	return found
}

func (sc *scanner) credential(i int) span {
	switch rest := sc.text[i:]; rest[0] {
	case ':', '=':
		if strings.HasPrefix(rest, "://") {
			return sc.urlSecret(i + len("://"))
		}
		return sc.assignedSecret(i)
	case '-':
		return sc.flagSecret(i)
	case 'b', 'B':
		return sc.authToken(i)
	case 'e':
		return sc.jwt(i)
	default:
		return sc.apiKey(i)
	}
}

func (sc *scanner) apiKey(i int) span {
	rest := sc.text[i:]
	for _, format := range keyFormats {
		if format.prefix[0] != rest[0] || !strings.HasPrefix(rest, format.prefix) {
			continue
		}
		// These prefixes also occur in ordinary names: disk-usage, EURASIAN, sk-prod-eu-west-1.
		common := len(format.prefix) <= 3 || format.prefix == "ASIA"
		if common && continuesWord(sc.text[:i]) {
			continue
		}
		body := rest[len(format.prefix):]
		if common && readsAsName(body[:format.body.prefix(body[:min(len(body), 2*format.minBody)])]) {
			continue
		}
		if n := format.body.prefix(body); n >= format.minBody {
			return span{i, i + len(format.prefix) + n}
		}
	}
	return span{}
}

// continuesWord reports whether the text ends in a letter that is not part of an escape.
func continuesWord(before string) bool {
	n := len(before)
	endsInHex := func(opening string, count int) bool {
		return n >= count && hexDigits.prefix(before[n-count:]) == count && strings.HasSuffix(before[:n-count], opening)
	}
	return n > 0 && letters[before[n-1]] && !strings.HasSuffix(before[:n-1], `\`) && !endsInHex("%", 2) && !endsInHex(`\u`, 4)
}

// readsAsName reports whether s is short lower-case words with something between them.
func readsAsName(s string) bool {
	for i := 0; i < len(s); i++ {
		n := alphanumerics.prefix(s[i:])
		if n >= minRandomRun {
			return false
		}
		i += n
	}
	return !capitals.occursIn(s)
}

func (sc *scanner) jwt(i int) span {
	if i < sc.noJWTBefore || !strings.HasPrefix(sc.text[i:], jwtPrefix) || continuesWord(sc.text[:i]) {
		return span{}
	}
	token := sc.text[i : i+dottedChars.prefix(sc.text[i:])]
	if len(token) < minJWT || !strings.Contains(token, ".") {
		sc.noJWTBefore = i + len(token)
		return span{}
	}
	return span{i, i + len(token)}
}
