package card

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/relay/schedule"
)

const (
	separator = " · "
	notGiven  = "(not given)"
	// shortIDDigits hexadecimal digits tell an id from all others in a long history.
	shortIDDigits  = 8
	longestShortID = 24
	// maxLabelHost keeps a link's label inside Discord's 80 characters.
	maxLabelHost = 60
)

var plainEmail = regexp.MustCompile(`^[\w.+-]+@[\w.-]+$`)

// say starts a line with plain text.
func say(text string) Line { return make(Line, 0, 4).plain(text) }

func heading(icon, text string) Line { return say(icon + " ").strong(text) }

// plain joins neighbouring plain text, since Slack charges for every span.
func (l Line) plain(text string) Line {
	if text == "" {
		return l
	}
	if last := len(l) - 1; last >= 0 && l[last].Style == Plain {
		l[last].Text += text
		return l
	}
	return append(l, Span{Text: text})
}

func (l Line) strong(text string) Line { return append(l, Span{Style: Strong, Text: text}) }

func (l Line) time(at time.Time) Line { return append(l, Span{Style: Time, Unix: at.Unix()}) }

// quote adds text that the relay did not write.
func (l Line) quote(text string, maxBytes int) Line {
	if text == "" {
		return l.plain(notGiven)
	}
	return l.code(safetext.Code(text, maxBytes, 1))
}

func (l Line) code(e safetext.Excerpt) Line { return append(l, codeSpan(e)) }

// spans adds another line's.
func (l Line) spans(other Line) Line {
	for _, s := range other {
		if s.Style == Plain {
			l = l.plain(s.Text)
		} else {
			l = append(l, s)
		}
	}
	return l
}

func codeSpan(e safetext.Excerpt) Span { return Span{Style: Code, Text: e.Text, changes: e.Changes} }

func block(e safetext.Excerpt) Line { return Line{{Style: Block, Text: e.Text, changes: e.Changes}} }

// verbatim makes an excerpt of text that is safe to show as it is.
func verbatim(text string) safetext.Excerpt { return safetext.Excerpt{Text: text} }

func join(parts ...safetext.Excerpt) safetext.Excerpt {
	var (
		text    strings.Builder
		changes safetext.Changes
	)
	size := 0
	for _, part := range parts {
		size += len(part.Text)
	}
	text.Grow(size)
	for _, part := range parts {
		text.WriteString(part.Text)
		changes |= part.Changes
	}
	return safetext.Excerpt{Text: text.String(), Changes: changes}
}

// list adds count items with commas between them. Beyond the first few, it only counts them.
func (l Line) list(count, few int, nth func(i int) Span) Line {
	for i := range count {
		if i == few {
			return l.plain(" and " + strconv.Itoa(count-i) + " more")
		}
		if i > 0 {
			l = l.plain(", ")
		}
		l = append(l, nth(i))
	}
	return l
}

// people names voters.
func (l Line) people(votes []approval.Vote, b budget) Line {
	return l.list(len(votes), b.names, func(i int) Span { return nameSpan(votes[i].By, votes[i].ChatUser(b.mentionOn), b) })
}

// approvers says who may approve on a route that names them.
func (l Line) approvers(route *approval.Route, b budget) Line {
	l = l.plain("Who may approve: ").list(len(route.Approvers), b.names, func(i int) Span {
		if route.Approvers[i] == approval.OwnerWord {
			return Span{Text: "the owner"}
		}
		return approverSpan(route.Approvers[i], b)
	})
	if route.Owner != "" && !slices.Contains(route.Approvers, approval.OwnerWord) {
		l = l.plain(", but not the owner")
	}
	return l
}

// approverSpan shows a person or group as a policy spells them.
func approverSpan(name string, b budget) Span {
	if id, inChat := strings.CutPrefix(name, b.mentionOn+":"); inChat && b.mentionOn != "" {
		return nameSpan(name, id, b)
	}
	return nameSpan(name, "", b)
}

// nameSpan shows a person or group, as a mention that pings nobody if it has one. An
// ordinary email is not defanged, so that it can be searched for.
func nameSpan(name, mention string, b budget) Span {
	switch {
	case mention != "":
		return Span{Style: Mention, Text: mention}
	case name == "":
		return Span{Text: notGiven}
	case len(name) <= b.field && plainEmail.MatchString(name):
		return codeSpan(verbatim(name))
	}
	return codeSpan(safetext.Code(name, b.field, 1))
}

// shortID adds, after a label, the start of the request's id, which `relay show` takes.
func (l Line) shortID(label string, r *approval.Request) Line {
	id, digits := r.ID, 0
	for i, c := range r.ID {
		if digits == shortIDDigits || i+utf8.RuneLen(c) > longestShortID {
			id = id[:i]
			break
		}
		if unicode.Is(unicode.ASCII_Hex_Digit, c) {
			digits++
		}
	}
	switch {
	case id == "":
		return l
	case isInert(id): // plain style keeps it from competing with the call
		return l.plain(label + id)
	}
	return l.plain(label).quote(id, 2*longestShortID)
}

func (l Line) link(label, link string) Line {
	return append(l, Span{Style: Link, Text: label, URL: link})
}

// hostOf names the host that a link leads to. A long one loses its start, since its end
// says whose it is.
func hostOf(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Host == "" {
		return "an unknown host"
	}
	host := []rune(safetext.Flat(u.Host))
	if extra := len(host) - maxLabelHost; extra > 0 {
		host = append([]rune{'…'}, host[extra+1:]...)
	}
	return string(host)
}

// deadline says by when to decide. A guard that keeps its own clock may stop waiting a
// little sooner or later.
func deadline(r *approval.Request) Line {
	switch guard := r.Profile(); {
	case guard.HasTerminal: // where the question may still be answered afterwards
		return say("Decide by ").time(r.Deadline())
	case guard.WaitsForRelay:
		return say("Refused if undecided by ").time(r.Deadline())
	}
	return say("Decide by about ").time(r.Deadline())
}

// earliestDeadline is the deadline of the most urgent of some requests, which need not be
// the first in their list.
func earliestDeadline(requests []*approval.Request) Line {
	if len(requests) == 1 {
		return deadline(requests[0])
	}
	first := slices.MinFunc(requests, func(a, b *approval.Request) int { return schedule.Compare(a.Deadline(), b.Deadline()) })
	return say("Earliest deadline: about ").time(first.Deadline())
}

func approversOf(r *approval.Request) []string {
	if r.Route == nil {
		return nil
	}
	return r.Authority().Approvers
}

func ownerOf(r *approval.Request) string {
	if r.Route == nil {
		return ""
	}
	return r.Route.Owner
}

// target names what the agent wants to use. A host can carry a secret out of a
// sandbox, so a brief card has only its domain.
func target(about *approval.Description, brief bool, maxBytes int) safetext.Excerpt {
	address, name := about.Address, about.Subject
	if address == nil {
		return safetext.Code(name, maxBytes, 1)
	}
	if brief {
		name = address.Domain
	}
	text := verbatim("(host withheld)")
	if name != "" {
		text = safetext.Host(name, maxBytes)
	}
	text.Text += ":" + strconv.Itoa(address.Port)
	if address.Method != "" {
		text = join(safetext.Code(address.Method, 24, 1), verbatim(" "), text)
	}
	return text
}

func isBrief(r *approval.Request) bool { return r.Route == nil || r.Route.Brief }
