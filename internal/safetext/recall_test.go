package safetext_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gaterelay/internal/arguments"
	"gaterelay/internal/safetext"
)

var seed = flag.Uint64("seed", 1, "the seed of the generated credentials and commands")

const (
	lower      = "abcdefghijklmnopqrstuvwxyz"
	upper      = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digitChars = "0123456789"
	alnum      = lower + upper + digitChars
	// commonSymbols are those that password rules ask for.
	commonSymbols = "!@#$%^&*-_+=?."
	allSymbols    = commonSymbols + "()[]{}<>|/\\:;,~`'\""
)

type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) of(alphabet string, n int) string {
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(out)
}

var words = strings.Fields("Amber Birch Copper Delta Ember Falcon Garden Harbor Island Jasper Kettle Lantern Meadow Nickel Orchid Pepper River Summer Tiger Winter")

func (g generator) wordPassword() string {
	return g.pick(words...) + g.of(digitChars, 2) + g.pick(words...)
}

// password is made by a person or by a generator, with up to two of the symbols anywhere in it.
func (g generator) password(symbols string) string {
	if g.IntN(4) == 0 { // one that meets no password rule
		return g.pick(g.of(lower+upper, 12), g.of(digitChars, 8), strings.ToLower(g.pick(words...)+g.pick(words...)), g.pick(words...)+"é7"+g.pick(words...))
	}
	p := g.pick(g.wordPassword(), g.pick(words...)+g.of(digitChars, 4), strings.ToLower(g.pick(words...))+g.of(digitChars, 3), g.of(alnum, 12), g.of(alnum, 16), g.of(alnum, 24))
	for range min(len(symbols), g.IntN(4), 2) {
		at := g.IntN(len(p) + 1)
		p = p[:at] + g.of(symbols, 1) + p[at:]
	}
	return p
}

var tokenPart = regexp.MustCompile(`\{(\w)(\d+)\}`)

// token fills in a format: {a20} is 20 letters and digits, h hex, d digits, U capitals and digits,
// l lower case and digits, u URL-safe base64 and b base64.
func (g generator) token(format string) (token string, randomParts []string) {
	alphabets := map[string]string{"a": alnum, "h": "0123456789abcdef", "d": digitChars, "U": upper + "234567", "l": lower + digitChars, "u": alnum + "-_", "b": alnum + "+/"}
	token = tokenPart.ReplaceAllStringFunc(format, func(part string) string {
		n, _ := strconv.Atoi(part[2 : len(part)-1])
		filled := g.of(alphabets[part[1:2]], n)
		if n >= 16 && part[1] != 'd' {
			randomParts = append(randomParts, filled)
		}
		return filled
	})
	return token, randomParts
}

func (g generator) key() string {
	key, _ := g.token(g.pick("{a32}", "{h32}", "{h64}", "{u43}", "{b43}=", "{b40}", "{b86}==", "{l24}", "{h8}-{h4}-{h4}-{h4}-{h12}"))
	return key
}

// fill puts a secret in a form's slot, written as it would have to be there. It returns the secret as written.
func (g generator) fill(form string) (text string, secrets []string) {
	at := slot.FindStringIndex(form)
	var written string
	switch name := strings.Trim(form[at[0]:at[1]], "‹›"); name {
	case "bare": // unquoted
		written = g.password(commonSymbols)
	case "plain": // where no symbol could stand
		written = g.password("")
	case "single": // in a shell's single quotes
		written = g.password(strings.ReplaceAll(allSymbols, "'", ""))
	case "sql":
		written = strings.ReplaceAll(g.password(allSymbols), "'", "''")
	case "json":
		quoted, _ := json.Marshal(g.password(allSymbols))
		written = string(quoted[1 : len(quoted)-1])
	case "url":
		written = url.QueryEscape(g.password(allSymbols))
	case "key":
		written = g.key()
	case "urlkey":
		written = url.QueryEscape(g.key())
	case "basic":
		written = base64.StdEncoding.EncodeToString([]byte("app:" + g.password(allSymbols)))
	default:
		token, parts := g.token(name)
		return form[:at[0]] + token + form[at[1]:], parts
	}
	return form[:at[0]] + written + form[at[1]:], []string{written}
}

var (
	slot    = regexp.MustCompile(`‹[^›]+›`)
	escapes = regexp.MustCompile(`\\u00[[:xdigit:]]{2}|%[2-7][[:xdigit:]]`)
	fourRun = regexp.MustCompile(`[[:alnum:]]{4,}`)
)

// leaks reports whether four letters or digits in a row of a password, or six of a longer secret, are on show.
func leaks(masked, form string, secrets []string) bool {
	masked = markers.ReplaceAllString(masked, " ")
	for _, secret := range secrets {
		n := 4
		if len(secret) >= 32 {
			n = 6
		}
		for _, run := range fourRun.FindAllString(escapes.ReplaceAllString(secret, " "), -1) {
			for i := 0; i+n <= len(run); i++ {
				if strings.Contains(masked, run[i:i+n]) && !strings.Contains(form, run[i:i+n]) {
					return true
				}
			}
		}
	}
	return false
}

// sections reads a file of lines under "## heading" lines. ⏎ stands for a line break,
// and ¦ for nothing: it keeps secret scanners from taking a format for a token.
func sections(t *testing.T, path string) (headings []string, lines map[string][]string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines = map[string][]string{}
	for line := range strings.Lines(string(data)) {
		line = strings.NewReplacer("⏎", "\n", "¦", "").Replace(strings.TrimRight(line, "\r\n"))
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			headings = append(headings, heading)
		} else if line != "" && len(headings) > 0 {
			lines[headings[len(headings)-1]] = append(lines[headings[len(headings)-1]], line)
		}
	}
	return headings, lines
}

// dotNetEscapes are those that System.Text.Json makes besides encoding/json's.
var dotNetEscapes = strings.NewReplacer(`\\`, `\\`, `\"`, `\u0022`, "'", `\u0027`, "+", `\u002B`, "`", `\u0060`)

// inJSON returns s as .NET spells it inside a string, with Windows line ends.
func inJSON(s string) string {
	quoted, _ := json.Marshal(strings.ReplaceAll(s, "\n", "\r\n"))
	return dotNetEscapes.Replace(string(quoted[1 : len(quoted)-1]))
}

func asArgument(s string) string { return `{"command":"` + inJSON(s) + `"}` }

// Run with -v for the figures in docs/testing.md.
func TestRecall(t *testing.T) {
	const perForm = 100
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	families, forms := sections(t, "testdata/secrets.txt")
	for _, family := range families {
		missed, missedInJSON := 0, 0
		for _, form := range forms[family] {
			var examples []string
			for range perForm {
				text, secrets := g.fill(form)
				if masked := safetext.Mask(text); leaks(masked, form, secrets) {
					examples = append(examples, fmt.Sprintf("%q → %q", text, masked))
				}
				if leaks(arguments.Mask(asArgument(text)), asArgument(form), secrets) {
					missedInJSON++
				}
			}
			if missed += len(examples); len(examples) > perForm/4 {
				t.Errorf("%d of %d leak, such as %s", len(examples), perForm, examples[0])
			}
		}
		total := perForm * len(forms[family])
		percent := func(missed int) float64 { return 100 - 100*float64(missed)/float64(total) }
		t.Logf("%s: %d forms, %.1f%% masked, %.1f%% inside JSON", family, len(forms[family]), percent(missed), percent(missedInJSON))
		if percent(missed) < 95 || missedInJSON > missed {
			t.Errorf("%s: under 95%%, or less inside JSON", family)
		}
	}
}

func TestWhatACallDoesStaysOnShow(t *testing.T) {
	topics, cases := sections(t, "testdata/visible.txt")
	for _, line := range cases[topics[0]] {
		text, code, _ := strings.Cut(line, " ⇒ ")
		if got := safetext.Mask(text); !strings.Contains(got, code) {
			t.Errorf("%q is shown as %q", text, got)
		}
		if got := arguments.Mask(asArgument(text)); !strings.Contains(got, inJSON(code)) {
			t.Errorf("%s is shown as %s", asArgument(text), got)
		}
	}
}

func TestFalseAlarms(t *testing.T) {
	const perForm = 50
	g := generator{rand.New(rand.NewPCG(*seed, 1))}
	name := func(string) string {
		a, b := g.pick("orders", "billing", "auth", "api", "k8s", "s3", "web", "token", "session", "payments"), g.pick("db", "prod", "cache", "eu", "worker", "service")
		n := g.pick("1", "02", "2026", "v2")
		return g.pick(a, a+"-"+b, a+"_"+b, a+"-"+b+"-"+n, a+"_"+b+"_"+n)
	}
	topics, forms := sections(t, "testdata/ordinary.txt")
	alarms, total := 0, 0
	for _, topic := range topics {
		for _, form := range forms[topic] {
			reported := false
			for range perForm {
				text, _ := g.token(slot.ReplaceAllStringFunc(form, name))
				masked := safetext.Mask(text)
				if total++; masked != text {
					if alarms++; !reported {
						t.Logf("%q → %q", text, masked)
					}
					reported = true
				}
			}
		}
	}
	if t.Logf("%d false alarms in %d commands of %d forms", alarms, total, total/perForm); alarms*1000 > total {
		t.Error("more than one in a thousand")
	}
}
