package card

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gaterelay/internal/safetext"
	"gaterelay/relay"
)

const (
	separator = " · "
	// maxLabelHost keeps a link's label inside Discord's 80 characters.
	maxLabelHost = 60
)

var plainEmail = regexp.MustCompile(`^[\w.+-]+@[\w.-]+$`)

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

func (l Line) time(at time.Time) Line { return append(l, Span{Style: Time, At: at}) }

// quote adds text that the relay did not write.
func (l Line) quote(text string, maxBytes int) Line {
	if text == "" {
		return l.plain("(not given)")
	}
	return l.code(safetext.Line(text, maxBytes))
}

func (l Line) code(safe string) Line { return append(l, Span{Style: Code, Text: safe}) }

// people adds verified emails. An ordinary one is not defanged, so that it can be searched for.
func (l Line) people(emails []string, b budget) Line {
	for i, email := range emails {
		if i == b.names {
			return l.plain(" and " + strconv.Itoa(len(emails)-i) + " more")
		}
		if i > 0 {
			l = l.plain(", ")
		}
		if len(email) <= b.field && plainEmail.MatchString(email) {
			l = l.code(email)
		} else {
			l = l.quote(email, b.field)
		}
	}
	return l
}

// link adds the review link, with a label that ends in the host it leads to.
func (l Line) link(verb, link string) Line {
	if u, err := url.Parse(link); err == nil && u.Host != "" {
		host := []rune(safetext.Flat(u.Host))
		if extra := len(host) - maxLabelHost; extra > 0 {
			host = append([]rune{'…'}, host[extra+1:]...)
		}
		verb += " at " + string(host)
	}
	return append(l, Span{Style: Link, Text: verb, URL: link})
}

// destination names where a sandbox wants to go. A host or path can carry a secret
// out of the sandbox, so a brief card has only the domain.
func destination(r *relay.Request, maxBytes int) string {
	n := r.Network
	host := n.Host
	if isBrief(r) {
		host = n.Domain
	}
	text := "(host withheld)"
	if host != "" {
		text = safetext.Line(strings.ReplaceAll(host, ".", "[.]"), maxBytes)
	}
	text += ":" + strconv.Itoa(n.Port)
	if n.Method != "" {
		text = safetext.Line(n.Method, 24) + " " + text
	}
	return text
}

func isBrief(r *relay.Request) bool { return r.Route == nil || r.Route.Brief }
