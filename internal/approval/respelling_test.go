package approval_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
)

// A speller writes JSON, with a chance of an escape for each character and of space between tokens.
type speller struct {
	*rand.Rand
	chance float64
}

func (s speller) pick(from ...string) string { return from[s.IntN(len(from))] }

func (s speller) gap() string {
	if s.Float64() >= s.chance {
		return ""
	}
	return s.pick(" ", "\t", "\r\n  ", strings.Repeat(" ", 150))
}

func (s speller) quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case s.Float64() >= s.chance:
			quoted, _ := json.Marshal(string(r))
			out.Write(quoted[1 : len(quoted)-1])
		case r == '/' && s.IntN(2) == 0:
			out.WriteString(`\/`)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, s.pick(`\u%04x`, `\u%04X`), unit)
			}
		}
	}
	return `"` + out.String() + `"`
}

// object writes keys and values, which come by turns.
func (s speller) object(texts []string) string {
	var members []string
	for pair := range slices.Chunk(texts, 2) {
		members = append(members, s.gap()+s.quote(pair[0])+s.gap()+":"+s.gap()+s.quote(pair[1])+s.gap())
	}
	return s.gap() + "{" + strings.Join(members, ",") + "}" + s.gap()
}

func (s speller) random(n int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[s.IntN(len(alphabet))]
	}
	return string(out)
}

// hazard returns a key and a value, what must be masked in them, and the doubt that they must raise.
func (s speller) hazard() (key, value, secret string, doubt approval.Doubts) {
	secret = "x7Q" + s.random(30) + "9aZ"
	around := func(text string) string {
		return s.pick("", "cd /srv && ", "echo 'é😀'\n", `a\b "c" `) + text + s.pick("", " > out", "\nls")
	}
	switch s.IntN(8) {
	case 0:
		return s.pick("password", "apiKey", "client_secret"), secret, secret, approval.DoubtMasked
	case 1:
		token := s.pick("IQoJb3JpZ2lu", "ABSK", "fm2_", "sntrys_") + "b8R" + s.random(30) + "+" + secret
		return "command", around("./deploy.sh " + token), secret, approval.DoubtMasked
	case 2:
		return "command", around(s.pick("mysql -u app -p", "curl -u app:", "export DB_PASS=") + secret), secret, approval.DoubtMasked
	case 3:
		return "body", speller{s.Rand, 0.3}.object([]string{"password", secret}), secret, approval.DoubtMasked
	case 4:
		return "path", around(s.pick("report\u202etxt.sh", "p\u0430yroll", "a\u200bb", "a\U000e0041", "\x1b[2J")), "", approval.DoubtHidden
	case 5:
		return "sql", around(s.pick("WHERE…", "[truncated]")), "", approval.DoubtCut
	case 6:
		return "value", around(s.pick("<redacted>", "***")), "", approval.DoubtRedacted
	}
	return s.pick("name", "NAME"), "b", "", approval.DoubtRepeatedKey
}

func TestNoRespellingGetsPastAMaskOrADoubt(t *testing.T) {
	for seed := range uint64(1500) {
		s := speller{Rand: rand.New(rand.NewPCG(seed, 27))}
		key, value, secret, doubt := s.hazard()
		texts := []string{"name", "a", key, value, "note", s.pick("", "it's <ok>", "Größe\t1")}

		var (
			firstTexts  []string
			firstDoubts approval.Doubts
		)
		for i, chance := range []float64{0, 0.05, 0.5, 1} {
			sent := approval.Question{Tool: "run", Preview: speller{s.Rand, chance}.object(texts)}
			shown, _ := sent.Masked(approval.Secrets{})
			if !json.Valid([]byte(shown.Preview)) {
				t.Fatalf("seed %d: %s is masked as %s, which is not JSON", seed, sent.Preview, shown.Preview)
			}
			read := slices.Collect(arguments.Decode(shown.Preview).Texts)
			if secret != "" && strings.Contains(strings.Join(read, ""), secret[10:16]) {
				t.Fatalf("seed %d: the secret shows in %s", seed, shown.Preview)
			}
			if !sent.Doubts().Has(doubt) || !shown.Doubts().Has(doubt) {
				t.Fatalf("seed %d: %s does not raise %q", seed, sent.Preview, doubt.Reason())
			}
			if i == 0 {
				firstTexts, firstDoubts = read, sent.Doubts()
			}
			if diff := cmp.Diff(firstTexts, read); diff != "" || sent.Doubts() != firstDoubts {
				t.Fatalf("seed %d: the spelling %s changes the masks or the doubts:\n%s", seed, sent.Preview, diff)
			}
		}
	}
}

// BenchmarkWorstCase masks and examines hostile previews. Time is linear if both sizes have the same MB/s.
func BenchmarkWorstCase(b *testing.B) {
	for _, shape := range [][2]string{
		{`{"a":"`, `a`}, {`{"a":"`, `\u0026`}, {`{"a":"`, `\uD800`}, {`{"a":"`, `pw=Ab12cd\n`}, {`{"a":"`, `[masked 1`}, {`{"a":`, `[`},
		{`{"a":[`, `1, `}, {`{`, `"pw":"Ab12cd",`}, {`{"a":[`, `"{\"a\":1}",`}, {`{"a":"{\"a\":\"{\\\"a\\\":\\\"`, `\\\\n`}, {`{"code":"`, `code=`},
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			q := approval.Question{Preview: shape[0] + strings.Repeat(shape[1], size/len(shape[1]))}
			b.Run(fmt.Sprintf("%s/%dKiB", shape[1], size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					q.Masked(approval.Secrets{})
					q.Doubts()
				}
			})
		}
	}
}
