package safetext

import "strings"

// kind is the sort of secret that a cue announces. From password to authCode, each asks
// more of a value before it is hidden.
type kind uint8

const (
	password  kind = iota // anything but a placeholder or a reference
	secret                // eight characters or more that do not read as a name
	randomKey             // sixteen or more that look random
	mixedKey              // the same, in both cases, so not a hash or a UUID
	authCode              // the same, and not a program, which goes by the same name
	login                 // a user and a password: ana:…, ana%… or ana/…@database
	noSecret              // a name that only resembles a secret's, such as nextToken
)

// odds is how surely the text around a cue makes what follows it the cue's value.
type odds uint8

const (
	possible odds = iota // password X
	likely               // password: X
	certain              // password=X
)

const (
	minPassword = 4
	minSecret   = 8
	minKey      = 16
)

// judge hides the value if it is a secret. The weaker the odds, the more it must look like one.
func (sc *scanner) judge(v value, odds odds) {
	if v.kind == login {
		v = sc.passwordOf(v)
	}
	if sc.inSQL && v.quote == "" { // it may be a column
		odds = min(odds, likely)
	}
	// The operands of a command such as rm say what it destroys. Among them, only a key
	// that is part of a longer argument is hidden.
	if sc.inOperands {
		v.kind = max(v.kind, randomKey)
		if blanks[byteAt(sc.text, v.start-len(v.quote)-1)] {
			return
		}
	}
	if v.kind == authCode && sc.mayBeProgram(v) {
		return
	}
	if v.start != sc.notSecretAt && isSecret(sc.head(v), v, odds) {
		sc.hide(v)
	}
}

// codeChars are those of the codes that OAuth servers and Azure Functions issue.
var codeChars = newCharset(letterList + digitList + "-_.~+/%")

// mayBeProgram reports whether the value of a "code" is anything but one token. In quotes,
// a path is not, and a name with a dot is a call, as in Ruby's Users2024.delete_all.
func (sc *scanner) mayBeProgram(v value) bool {
	text := strings.TrimRight(sc.head(v), "=")
	if v.quote == "" {
		return strings.ContainsAny(text, "([")
	}
	fillsString := v.goesOn || v.end == len(sc.text) || strings.HasPrefix(sc.text[v.end:], v.quote)
	return !fillsString || !codeChars.spells(text) || strings.HasPrefix(text, "/") || strings.Contains(text, ".") && !digits[text[0]]
}

// passwordOf narrows a login to its password. With no user in it, it can only be a key.
func (sc *scanner) passwordOf(v value) value {
	text := sc.head(v)
	n := strings.IndexAny(text, ":%/,") // what different programs put after the user
	if n < 0 || !isOneOf(text[0], "$:") && isReference(text) || strings.Contains(text[:n], "=") || text[n] == '/' && hasExtension(text) {
		v.kind = mixedKey
		return v
	}
	if at := strings.LastIndexByte(text, '@'); text[n] == '/' && at > n {
		v.end, v.goesOn = v.start+at, false
	}
	if n >= 20 && isRandom(text[:n]) { // an API key in place of the user
		sc.hide(value{span: span{v.start, v.start + n}, kind: randomKey})
	}
	if strings.Count(text, ":") == 4 && digits[byteAt(text, n+1)] { // host:port:database:user:password
		n = strings.LastIndexByte(text, ':')
	}
	v.start, v.kind = v.start+n+1, password
	return v
}

// isSecret reports whether the start of a value looks enough like a secret of its kind,
// given how sure its cue is. The thresholds are tuned on testdata/, so recall_test.go
// shows what a change to one gains and costs.
func isSecret(text string, v value, odds odds) bool {
	if v.quote == "" {
		text = strings.TrimRight(text, ",.)]}")
	}
	if len(text) < minPassword || placeholders.has(text) || isReference(text) || v.quote == "" && isExpression(text) {
		return false
	}
	if v.kind == password && odds == certain {
		return true
	}
	isKey := len(text) >= minKey && isRandom(text) && !hasWordSegment(text)
	switch {
	case v.kind == mixedKey, v.kind == authCode:
		return isKey && len(text) >= 20 && capitals.occursIn(text) && lowerCase.occursIn(text)
	case v.kind == randomKey, v.kind == secret && odds == possible:
		return isKey
	case v.kind == secret: // unless it reads as the name of one, such as orders-db-token
		isName := strings.ContainsAny(text, "-_./: ") && readsAsName(text, 8) && !strings.ContainsAny(text, "!#$%&*?@^")
		return isKey || len(text) >= minSecret && !isName && !hasWordSegment(text) && (!readsAsName(text, 1) || longestWord(text) >= 20)
	case odds == likely: // a password, unless it could be a plain word or a variable
		return !readsAsName(text, 0) || strings.ContainsAny(text[:len(text)-1], "!#%&*@^$") || strings.Count(text, "-") > 1
	}
	// A word that merely follows "password" must look like what a password rule asks for.
	hasVariety := capitals.occursIn(text) && lowerCase.occursIn(text) || strings.ContainsAny(text, "!#%&*@^")
	return isKey || len(text) >= minSecret && hasVariety && !readsAsName(text, 1) && !hasWordSegment(text)
}

// isReference reports whether s only points to a secret: $DB_PASS, @password, <your password>, /run/secrets/db.
func isReference(s string) bool {
	switch {
	case strings.HasPrefix(s, "$("), strings.HasPrefix(s, "${"), strings.HasPrefix(s, "{{"), strings.Contains(s, "://"),
		strings.HasPrefix(s, `{"`), strings.HasSuffix(s, ":latest"), strings.HasPrefix(s, "arn:"), strings.HasPrefix(s, EscapedBracket):
		return true
	case strings.HasPrefix(s, "/"), strings.HasPrefix(s, "./"), strings.HasPrefix(s, "~/"):
		return readsAsName(s, 8) && (strings.Count(s, "/") > 1 || readsAsName(s, 1))
	}
	return (isOneOf(s[0], "$@:%<{[(`") || strings.HasPrefix(s, "env:") || strings.HasPrefix(s, "file:")) && readsAsName(s, 1)
}

// isExpression reports whether unquoted text reads as code: old_password, cfg.db.pass, md5(…), env["X"].
func isExpression(s string) bool {
	n := dotted.prefix(s)
	name := s[:n]
	if n == 0 || digits[s[0]] || strings.Contains(name, "-") || !readsAsName(name, 1) && !codeWords.has(name) {
		return false
	}
	if n < len(s) {
		return isOneOf(s[n], "([") && (isOneOf(byteAt(s, n+1), "\x00\"')\\") || readsAsName(s, 1))
	}
	return strings.ContainsAny(name, "._")
}

// hasWordSegment reports whether s reads as a path or a file name, whatever else is in it.
func hasWordSegment(s string) bool {
	first, _, isPath := strings.Cut(strings.TrimLeft(s, "/"), "/")
	return isPath && len(first) >= 4 && dotted.spells(first) && !capitals.occursIn(first) && readsAsName(first, 0) || hasExtension(s)
}

func hasExtension(s string) bool {
	dot := strings.LastIndexByte(s, '.')
	return dot > 0 && fileExtensions.has(s[dot+1:])
}

var fileExtensions = newWordList("json yaml yml txt pem key crt csv env log sql zip gz jpg png pdf xml conf cs go py js ts md")

// readsAsName reports whether every word of s is one that a person would write in a name,
// with at most maxDigits digits at its end.
func readsAsName(s string, maxDigits int) bool {
	for i := 0; i < len(s); i++ {
		n := alphanumerics.prefix(s[i:])
		if !isPlainWord(s[i:i+n], maxDigits) {
			return false
		}
		i += n
	}
	return true
}

// isPlainWord accepts lower case, upper case and camelCase, with up to maxDigits digits
// at the end, or anywhere in a short word in lower case, such as s3cmd.
func isPlainWord(word string, maxDigits int) bool {
	number := digits.suffix(word)
	word = word[:len(word)-number]
	if number > maxDigits {
		return false
	}
	switch {
	case capitals.spells(word):
		return true
	case digits.occursIn(word):
		n := lowerCase.prefix(word)
		return maxDigits > 0 && len(word) <= 7 && digits[word[n]] && lowerCase.spells(word[n+1:])
	}
	short := 0 // humps such as the Db of ordersDb
	for i := lowerCase.prefix(word); i < len(word); {
		n := lowerCase.prefix(word[i+1:])
		if n == 1 {
			short++
		}
		if n == 0 || short > 1 {
			return false
		}
		i += 1 + n
	}
	return true
}

// isRandom reports whether s changes between digits, capitals and lower case more often than words do.
func isRandom(s string) bool {
	changes, length := 0, 0
	for i := range len(s) {
		c, previous := s[i], byteAt(s, i-1)
		if !alphanumerics[c] {
			continue
		}
		startsWord := capitals[c] && lowerCase[byteAt(s, i+1)] && lowerCase[byteAt(s, i+2)] && lowerCase[byteAt(s, i+3)]
		length++
		if alphanumerics[previous] && (digits[c] != digits[previous] || capitals[c] && lowerCase[previous] && !startsWord) {
			changes++
		}
	}
	longest := longestWord(s)
	return longest >= 8 && changes >= 3 && changes*8 >= length || longest >= 24 && !readsAsName(s, 0)
}

// longestWord returns the length of the longest run of letters and digits in s.
func longestWord(s string) int {
	longest := 0
	for i := 0; i < len(s); i++ {
		n := alphanumerics.prefix(s[i:])
		longest, i = max(longest, n), i+n
	}
	return longest
}
