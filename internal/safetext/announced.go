package safetext

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"
)

// The credentials in this file have no shape of their own. What stands before them gives them away.

const (
	minAuthToken = 12
	minAssigned  = 8
	minOpaque    = 20
	maxUserinfo  = 256
	maxName      = 40
	maxQuoting   = 4
	// maxJudged is how much of a value decides whether it is a secret. A bound keeps
	// a long value that is none from being read again at each name in it.
	maxJudged = 64
)

// These end the name of a secret, whatever its case and its "-" or "_".
var (
	passwordNames = []string{"password", "passwd", "passphrase"}
	keyNames      = []string{"apikey", "accesskey", "secretkey", "privatekey", "accountkey"}
	tokenNames    = []string{"pwd", "secret", "token", "sig", "signature"}
)

// quotes may stand around a name or a value. .NET writes a quote inside JSON as \u0022.
var quotes = []string{`\u0022`, `\u0027`, `"`, `'`, `\`, " ", "\t"}

// webhookPaths start the URLs whose last segment lets anyone post.
var webhookPaths = []string{"hooks.slack.com/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/"}

// authToken finds what follows "Bearer" or "Basic".
func (sc *scanner) authToken(i int) span {
	if n := prefixAmong(sc.text[i:], "bearer ", "bearer%20"); n > 0 {
		return sc.opaqueToken(i + n)
	}
	if !hasPrefixFold(sc.text[i:], "basic ") {
		return span{}
	}
	i += len("basic ")
	i += blanks.prefix(sc.text[i:])
	if token := sc.text[i : i+base64Chars.padded(sc.text[i:])]; len(token) >= minAssigned && encodesLogin(token) {
		return span{i, i + len(token)}
	}
	return span{}
}

// encodesLogin reports whether the token starts as user:password does in base64.
func encodesLogin(token string) bool {
	var encoded, login [maxUserinfo]byte
	n := copy(encoded[:], token[:base64Chars.prefix(token)])
	n, _ = base64.RawStdEncoding.Decode(login[:], encoded[:n]) // a cut token still yields its beginning
	user, _, found := bytes.Cut(login[:n], []byte(":"))
	return found && utf8.Valid(user)
}

// opaqueToken finds the token after any blanks at i, unless it reads as a word or a path.
func (sc *scanner) opaqueToken(i int) span {
	i += blanks.prefix(sc.text[i:])
	if i == len(sc.text) || !keyChars[sc.text[i]] {
		return span{}
	}
	token := sc.text[i : i+tokenChars.padded(sc.text[i:])]
	if len(token) < minAuthToken {
		return span{}
	}
	if isWord := len(token) < 2*minAuthToken && !digits.occursIn(token) && !capitals.occursIn(token[1:]); isWord {
		return span{}
	}
	return span{i, i + len(token)}
}

// assignedSecret finds the value in password=…, "api_key": "…" or Authorization: token ….
func (sc *scanner) assignedSecret(i int) span {
	name := sc.text[:i]
	for range maxQuoting + 1 {
		if name != "" && letters[name[len(name)-1]] {
			return sc.namedSecret(name, i)
		}
		q := slices.IndexFunc(quotes, func(quote string) bool { return strings.HasSuffix(name, quote) })
		if q < 0 {
			break
		}
		name = name[:len(name)-len(quotes[q])]
	}
	return span{}
}

// flagSecret finds the value in --password … or the password in -u user:password.
func (sc *scanner) flagSecret(i int) span {
	flag := sc.text[i : i+keyChars.prefix(sc.text[i:min(i+maxName, len(sc.text))])]
	i += len(flag)
	if !strings.HasPrefix(sc.text[i:], " ") {
		return span{}
	}
	if flag != "-u" && flag != "--user" {
		if strings.HasPrefix(sc.text[i:], " -") { // the next flag
			return span{}
		}
		return sc.namedSecret(flag, i)
	}
	i = sc.skipQuotes(i)
	i += userChars.prefix(sc.text[i:min(i+maxUserinfo, len(sc.text))])
	if !strings.HasPrefix(sc.text[i:], ":") {
		return span{}
	}
	if password := sc.value(i+1, passwordChars); letters.occursIn(sc.text[password.start:password.end]) {
		return password // and not the 1000:1000 of a container's user
	}
	return span{}
}

// namedSecret finds the value after the separator at i, if the name is a secret's.
func (sc *scanner) namedSecret(name string, separator int) span {
	isPassword, isKey := endsInName(name, passwordNames...), endsInName(name, keyNames...)
	isHeader := endsInName(name, "authorization")
	if !isPassword && !isKey && !isHeader && !endsInName(name, tokenNames...) {
		return span{}
	}
	i, chars := sc.skipQuotes(separator+1), tokenChars
	if isHeader {
		if scheme := letters.prefix(sc.text[i:]); scheme < minAuthToken && strings.HasPrefix(sc.text[i+scheme:], " ") {
			i += scheme
		}
		return sc.opaqueToken(i)
	}
	if isPassword {
		chars = passwordChars
	}
	value := sc.text[i : i+chars.padded(sc.text[i:min(i+maxJudged, len(sc.text))])]
	// Without a digit a value may be a column, as in "WHERE token=other_token", or prose.
	isIdentifier := strings.ContainsAny(value, "_./")
	switch {
	case len(value) < minAssigned, !keyChars[value[0]] && (!isKey || len(value) < 2*minOpaque): // a path, unless it is an AWS key
		return span{}
	case digits.occursIn(value),
		isPassword && strings.ContainsAny(sc.text[separator:i], `"'\`),
		isPassword && !isIdentifier && sc.text[separator:i] == "=",
		!isIdentifier && len(value) >= minOpaque && !readsAsName(value):
		return sc.value(i, chars)
	}
	return span{}
}

// value is the run of chars at i, if it is long enough for a secret.
func (sc *scanner) value(i int, chars *charset) span {
	if n := chars.padded(sc.text[i:]); n >= minAssigned {
		return span{i, i + n}
	}
	return span{}
}

func (sc *scanner) skipQuotes(i int) int {
	for range maxQuoting {
		i += prefixAmong(sc.text[i:], quotes...)
	}
	return i
}

func endsInName(text string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		i := len(text) - 1
		for j := len(name) - 1; j >= 0; i, j = i-1, j-1 {
			if i > 0 && j < len(name)-1 && (text[i] == '_' || text[i] == '-') {
				i--
			}
			if i < 0 || text[i]|0x20 != name[j] { // in lower case
				return false
			}
		}
		return true
	})
}

// urlSecret looks at the URL whose "://" ends at i. It finds a password, as far as the
// first character that could mean something to a shell, a token in place of the user,
// or a webhook's key.
func (sc *scanner) urlSecret(i int) span {
	rest := sc.text[i:min(i+maxUserinfo, len(sc.text))]
	if prefixAmong(rest, webhookPaths...) > 0 {
		path := strings.TrimRight(rest[:tokenChars.prefix(rest)], "/.")
		if key := strings.LastIndexByte(path, '/') + 1; len(path)-key >= minOpaque {
			return span{i + key, i + len(path)}
		}
		return span{}
	}
	if end := strings.IndexAny(rest, "/ \t\r\n"); end >= 0 {
		rest = rest[:end]
	}
	at := strings.IndexByte(rest, '@')
	if at < 0 {
		return span{}
	}
	// The host follows the last "@" before the URL's characters end.
	at += strings.LastIndexByte(rest[at:at+userinfoChars.prefix(rest[at:])], '@')
	user, password, _ := strings.Cut(rest[:at], ":")
	if userChars.prefix(user) < len(user) {
		return span{}
	}
	isToken := len(user) >= minOpaque && alphanumerics.prefix(user) == len(user) && digits.occursIn(user)
	if isToken && password == "" {
		return span{i, i + len(user)}
	}
	start := i + len(user) + len(":")
	return span{start, start + userinfoChars.prefix(password)}
}
