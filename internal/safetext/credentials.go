package safetext

import (
	"slices"
	"strings"
)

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

// secretNames end the name in an assignment whose value is a secret.
var secretNames = []string{"password", "passwd", "pwd", "secret", "token", "apikey", "api_key", "api-key", "access_key", "secret_key", "private_key", "accountkey"}

const (
	jwtPrefix = "eyJ"

	minJWT       = 20
	minAuthToken = 12
	minAssigned  = 8
	maxUserinfo  = 256
	maxQuoting   = 4
)

// openings marks the pairs of bytes at which a credential can be announced, so
// that clean text costs one look-up a byte.
var openings = func() (pairs [1 << 16]bool) {
	starts := []string{jwtPrefix, "be", "Be", "BE", "ba", "Ba", "BA"}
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
	for i, s := from, sc.text; i+1 < len(s); i++ {
		if !openings[pairAt(s, i)] {
			continue
		}
		if hit := sc.credential(i); hit.end > hit.start {
			found = append(found, hit)
			i = hit.end - 1
		}
	}
	return found
}

func (sc *scanner) credential(i int) span {
	switch rest := sc.text[i:]; rest[0] {
	case ':', '=':
		if strings.HasPrefix(rest, "://") {
			return sc.urlPassword(i + len("://"))
		}
		return sc.assignedSecret(i)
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
		// A short prefix also occurs inside words, as in "disk-usage".
		if len(format.prefix) <= 3 && continuesWord(sc.text[:i]) {
			continue
		}
		if n := format.body.prefix(rest[len(format.prefix):]); n >= format.minBody {
			return span{i, i + len(format.prefix) + n}
		}
	}
	return span{}
}

func continuesWord(before string) bool {
	return before != "" && letters[before[len(before)-1]] && !strings.HasSuffix(before, `\n`)
}

func (sc *scanner) jwt(i int) span {
	if i < sc.noJWTBefore || !strings.HasPrefix(sc.text[i:], jwtPrefix) {
		return span{}
	}
	token := sc.text[i : i+dottedChars.prefix(sc.text[i:])]
	if len(token) < minJWT || !strings.Contains(token, ".") {
		sc.noJWTBefore = i + len(token)
		return span{}
	}
	return span{i, i + len(token)}
}

// authToken finds what follows "Bearer" or "Basic", unless it reads as a word or a path.
func (sc *scanner) authToken(i int) span {
	chars := tokenChars
	switch {
	case hasPrefixFold(sc.text[i:], "bearer "):
		i += len("bearer ")
	case hasPrefixFold(sc.text[i:], "basic "):
		i, chars = i+len("basic "), base64Chars
	default:
		return span{}
	}
	i += blanks.prefix(sc.text[i:])
	token := sc.text[i : i+chars.padded(sc.text[i:])]
	if len(token) < minAuthToken || !keyChars[token[0]] {
		return span{}
	}
	if isWord := len(token) < 2*minAuthToken && !digits.occursIn(token) && !capitals.occursIn(token[1:]); isWord {
		return span{}
	}
	return span{i, i + len(token)}
}

// assignedSecret finds the value in password=… or "api_key": "…". It asks for a
// digit, so that a column's name in "WHERE token=other_token" stays visible.
func (sc *scanner) assignedSecret(i int) span {
	end := i
	for end > max(0, i-maxQuoting) && quoting[sc.text[end-1]] {
		end--
	}
	if end == 0 {
		return span{}
	}
	name, last := sc.text[:end], sc.text[end-1]|0x20 // lower case
	if !slices.ContainsFunc(secretNames, func(secret string) bool { return secret[len(secret)-1] == last && hasSuffixFold(name, secret) }) {
		return span{}
	}
	i++
	i += quoting.prefix(sc.text[i:min(i+maxQuoting, len(sc.text))])
	value := sc.text[i : i+tokenChars.padded(sc.text[i:])]
	if len(value) < minAssigned || !keyChars[value[0]] || !digits.occursIn(value) {
		return span{}
	}
	return span{i, i + len(value)}
}

// urlPassword finds the password in the user:password@host that starts at i,
// as far as the first character that could mean something to a shell.
func (sc *scanner) urlPassword(i int) span {
	authority := sc.text[i:min(i+maxUserinfo, len(sc.text))]
	colon := passwordChars.prefix(authority)
	if !strings.HasPrefix(authority[colon:], ":") {
		return span{}
	}
	password := authority[colon+1:]
	if end := strings.IndexAny(password, "@/ \t\r\n"); end < 0 || password[end] != '@' {
		return span{}
	}
	start := i + colon + 1
	return span{start, start + passwordChars.prefix(password)}
}
