package relay

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/testing/awkward"
)

type bareGuard struct{ Guard }

func (bareGuard) Profile() *Profile { return &Profile{Source: "bare"} }

func survivesHolding(t *testing.T, want Request) {
	t.Helper()
	want.Source, want.Guard = "bare", bareGuard{}
	h := hold(&want, bareGuard{})
	if diff := cmp.Diff(want, h.Request()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	if h.ID() != want.ID || h.Agent() != want.Agent || h.Run() != want.Run || h.ReviewURL() != want.Secrets.ReviewURL || !h.Deadline().Equal(want.Deadline()) {
		t.Fatalf("got %q, %q, %q, %q and %s from %+v", h.ID(), h.Agent(), h.Run(), h.ReviewURL(), h.Deadline(), want)
	}
}

func TestEveryFieldOfARequestIsHeld(t *testing.T) {
	survivesHolding(t, awkward.Filled[Request](t))
	survivesHolding(t, Request{})
}

// With so small an alphabet, texts turn up inside each other and inside the numbers between them.
func TestTextsThatRepeatEachOtherAreHeldExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		letters := make([]byte, []int{0, 1, 2, 3, 63, 64, 1000, 9000}[random.IntN(8)])
		for i := range letters {
			letters[i] = "\x00\x02a"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 500 {
		r := Request{
			Question: Question{ID: text(), Agent: text(), Run: text(), Tool: text(), Preview: text()},
			Subject:  text(), PolicyHash: text(), Secrets: Secrets{Link: text(), DecisionURL: text(), Token: text()},
		}
		r.Secrets.ReviewURL = strings.Repeat(r.Secrets.DecisionURL+r.ID+r.Secrets.Token, random.IntN(2))
		for range random.IntN(4) {
			r.Findings = append(r.Findings, Finding{text(), text(), text()})
		}
		survivesHolding(t, r)
	}
}

func TestAChangeToOneStatusReachesNoOtherRequest(t *testing.T) {
	usual, unusual := Status{State: Open, Admission: Acknowledged}, awkward.Filled[Status](t)
	other := hold(&Request{Status: usual}, bareGuard{})
	for field := range reflect.TypeFor[Status]().Fields() {
		change := func(s *Status) {
			reflect.ValueOf(s).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(unusual).FieldByIndex(field.Index))
		}
		changed, want := hold(&Request{Status: usual}, bareGuard{}), usual
		change(&want)
		if changed.Amend(change); !cmp.Equal(changed.Status(), want) || !cmp.Equal(other.Status(), usual) {
			t.Errorf("after a change of %s it is %+v, and another is %+v", field.Name, changed.Status(), other.Status())
		}
	}
}

func TestFindingsCountTowardTheLimitOnTextEvenWhenEmpty(t *testing.T) {
	r := Request{Question: Question{Preview: strings.Repeat("a", 5000), Findings: make([]Finding, 1000)}}
	if got := hold(&r, bareGuard{}).TextSize(); got < r.TextSize() {
		t.Errorf("it counts as %d bytes, and takes %d as a Request", got, r.TextSize())
	}
}

func TestAByRequestAgreesWithAMapAndKeepsNoEmptyPage(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var got ByRequest[int]
	want := map[int64]*int{}
	for i := range 20_000 {
		r := &Held{Seq: random.Int64N(100)}
		if got.Get(r) != want[r.Seq] {
			t.Fatalf("step %d: request %d has the wrong value", i, r.Seq)
		}
		if random.IntN(2) == 0 {
			want[r.Seq] = new(i)
			got.Set(r, want[r.Seq])
		} else {
			delete(want, r.Seq)
			got.Delete(r)
		}
	}
	for seq := range want {
		got.Delete(&Held{Seq: seq})
	}
	if len(got.pages) > 0 {
		t.Errorf("%d pages are left", len(got.pages))
	}
}
