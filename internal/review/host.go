package review

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"gaterelay/internal/approval"
	"gaterelay/internal/hostname"
	"gaterelay/internal/safetext"
)

// subject names what a question is about: a tool, or a host and port.
type subject struct {
	Text string
	// Subdomains and Domain are the labels of a host name, each with its dot, so that a
	// line can break between them and nowhere else. Domain is the part that somebody
	// registered, and so says who answers. Both are empty for any other subject.
	Subdomains, Domain []string
	Port               int
	Unicode            []string // the labels of an internationalised host, in its other spelling
}

func subjectOf(about approval.Description) subject {
	if about.Address == nil {
		return subject{Text: about.Subject}
	}
	host, unicode := about.Subject, hostname.Unicode(about.Subject)
	s := subject{Text: net.JoinHostPort(host, strconv.Itoa(about.Address.Port)), Port: about.Address.Port}
	if host != unicode {
		s.Unicode = []string{unicode} // what is escaped may depend on the labels around it
		if safetext.Inspect(unicode) == 0 {
			s.Unicode = strings.SplitAfter(unicode, ".")
		}
	}
	// An escape or a mask could straddle two labels.
	if _, err := netip.ParseAddr(host); err == nil || safetext.Inspect(host) != 0 {
		return s
	}
	// Private suffixes count here: the owner of x.github.io is not GitHub.
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		domain = host
	}
	labels := strings.SplitAfter(host, ".")
	first := len(labels) - 1 - strings.Count(domain, ".")
	s.Subdomains, s.Domain = labels[:first], labels[first:]
	return s
}
