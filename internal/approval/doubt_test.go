package approval_test

import (
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
)

type wholeGuard struct{ approval.Presenter }

func (wholeGuard) Profile() *approval.Profile { return &approval.Profile{SeesWhole: true} }

func TestDoubts(t *testing.T) {
	const cutShort = approval.DoubtCut | approval.DoubtMalformed
	for preview, want := range map[string]approval.Doubts{
		"ls": 0, `{}`: 0, `{"to":"J\u00F8rgen","n":1}`: 0, "go test ./... -race": 0, "{\r\n\"a\": 1\r\n}": 0, "head -c 20 # (20 bytes)": 0,
		"": approval.DoubtNoPreview, " \n": approval.DoubtNoPreview,

		"DELETE FROM t WHERE…":                               approval.DoubtCut,
		"build … && echo done":                               approval.DoubtCut,
		"VALUES (1,2,3 (+812 chars)":                         approval.DoubtCut,
		"SELECT 1 ... [truncated]":                           approval.DoubtCut | approval.DoubtDots,
		`{"a":"b\u2026c","d":1}`:                             approval.DoubtCut,
		`{"a":"b","c":"d`:                                    cutShort,
		`{"a":[1, 2 [TRUNCATED]`:                             cutShort,
		"go test ./...":                                      approval.DoubtDots,
		`{"a":"build .\u002E. done"}`:                        approval.DoubtDots,
		`{"v":"\u003Credacted\u003E"}`:                       approval.DoubtRedacted,
		`{"v":[REDACTED]}`:                                   approval.DoubtRedacted | approval.DoubtMalformed,
		"key ***":                                            approval.DoubtRedacted,
		"*** Begin Patch\n*** Delete File: a\n*** End Patch": 0,
		"*** Begin Patch\n*** Add File: a\n+key = ***":       approval.DoubtRedacted,
		"key [masked]":                                       approval.DoubtRedacted,
		`{"password":"Flannel42Pond"}`:                       approval.DoubtMasked,
		`{"password":"[masked 13 chars]"}`:                   approval.DoubtMasked,

		`{"path":"report\u202Etxt.sh"}`:                   approval.DoubtHidden,
		`{"p\u0430th":"a"}`:                               approval.DoubtHidden,
		`{"body":"{\"to\":\"p\\u0430yroll\"}"}`:           approval.DoubtHidden,
		`{"sql":"a\r\nb"}`:                                approval.DoubtInvisible,
		`{"path":"a","PATH":"b"}`:                         approval.DoubtRepeatedKey,
		`{"a":1} rm`:                                      approval.DoubtMalformed,
		`{"a":"\uDC00"}`:                                  approval.DoubtMalformed,
		`{"a":` + strings.Repeat("[", arguments.MaxDepth): approval.DoubtTooComplex,
	} {
		q := approval.Question{Tool: "run", Preview: preview}
		if got := q.Doubts(); got != want || (got.Reason() == "") != (want == 0) {
			t.Errorf("%q: got %b (%s), want %b (%s)", preview, got, got.Reason(), want, want.Reason())
		}
		q.Guard = wholeGuard{}
		if got := q.Doubts(); got != want&^approval.Guesses {
			t.Errorf("%q, seen whole: got %b (%s)", preview, got, got.Reason())
		}
	}
	q := approval.Question{Tool: "run", Preview: "ls", Directory: "/srv/pr\u043ed"}
	if got := q.Doubts(); got != approval.DoubtHiddenName {
		t.Errorf("a look-alike in the directory: got %b", got)
	}
}

func TestOnlyCallsThatWereSeenWholeAreTheSame(t *testing.T) {
	for preview, want := range map[string]bool{
		"ls": true, `{"sql":"a\r\nb"}`: true, "PASSWORD=Flannel42Pond psql": true,
		"": false, "DELETE WHERE…": false, "key <redacted>": false, `{"a":1,"a":2}`: false, "ls \u202e": false,
		"key [masked 8 chars]":             false, // which the relay did not write
		"PASSWORD=Fl\u0430nnel42Pond psql": false, // the mask hides the look-alike
	} {
		var twins [2]approval.Request
		for i := range twins {
			sent := approval.Question{Tool: "run", Preview: preview}
			shown, _ := sent.Masked(approval.Secrets{})
			twins[i] = approval.Request{Seq: int64(i), Question: shown, Call: approval.CallKey{1}, Secrets: approval.Secrets{Unmasked: &sent}}
			twins[i].Examine()
		}
		if a, b := &twins[0], &twins[1]; a.SameCall(b) != want || (a.Sameness() == b.Sameness()) != want {
			t.Errorf("%q: the same is %v, want %v", preview, !want, want)
		}
	}
}
