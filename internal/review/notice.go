package review

import (
	"strconv"
	"strings"

	"gaterelay/internal/approval"
)

// Tone is the colour and the sign of a notice.
type Tone string

// The tones.
const (
	Allowed Tone = "allowed"
	Refused Tone = "refused"
	Warning Tone = "warning"
	Neutral Tone = "neutral"
)

// Notice is a message from the server, as opposed to the agent.
type Notice struct {
	Tone  Tone
	Title string
	Text  string
}

// Decided announces a choice that is known to count.
func Decided(c approval.Choice, text string) Notice {
	return Notice{Tone: toneOf(c.Outcome), Title: c.Done, Text: text}
}

func toneOf(o approval.Outcome) Tone {
	if o.Allows() {
		return Allowed
	}
	return Refused
}

func warning(title, text string) Notice { return Notice{Tone: Warning, Title: title, Text: text} }

func nothingDecided(why string) Notice { return warning("Nothing was decided", why) }

// labelOf quotes the label of an outcome's button.
func labelOf(guard *approval.Profile, o approval.Outcome) string {
	return "“" + guard.Choice(o).Label + "”"
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(strings.Fields(strings.Join(all, " ")), " ")
}

// number writes a count with thousands separators.
func number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count is "1 request" or "2,000 requests".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}
