package approval

import "time"

// Terminal is what an agent reports of its own prompt, where whoever sits at its keyboard can
// answer a call whatever the relay says. It is the agent's claim, and empty if there is none.
type Terminal string

// What an agent can report.
const (
	AnsweredAtTerminal Terminal = "answered" // it does not say how
	RanAtTerminal      Terminal = "ran"
)

// correctionWindow is how long a card that shows a refusal is kept, in case that call ran after all.
// An agent may learn of that only when the call has finished.
const correctionWindow = 24 * time.Hour

// CorrectedBy reports whether an agent's word of its terminal adds to what a closed request says.
func (r *Request) CorrectedBy(t Terminal) bool {
	approved := r.State == Decided && r.Decision.Outcome.Allows()
	return !approved && r.Terminal != t && r.Terminal != RanAtTerminal
}

// CorrectableUntil is how long a closed request's card must stay editable. It is zero unless the card
// shows a refusal that the agent's terminal may have come before.
func (r *Request) CorrectableUntil() time.Time {
	if r.Profile().HasTerminal && r.State == Decided && r.Terminal == "" && !r.Decision.Outcome.Allows() {
		return r.ClosedAt.Add(correctionWindow)
	}
	return time.Time{}
}
