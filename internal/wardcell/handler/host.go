package handler

import (
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// What chat sees of a host that has no registrable domain. Any part of such a host
// could be a secret.
const (
	hiddenAddress = "(IP address)"
	hiddenName    = "(private name)"
)

// domainForChat returns a normal host's registrable domain under ICANN's suffixes.
// Private suffixes do not count: under github.io the next label is anybody's to
// choose. It walks in from the right, and so stops before reaching any of those.
func domainForChat(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return hiddenAddress
	}
	labels := strings.Split(host, ".")
	domain := hiddenName
	for first := len(labels) - 2; first >= 0; first-- {
		domain = strings.Join(labels[first:], ".")
		suffix, icann := publicsuffix.PublicSuffix(domain)
		if !icann && !strings.Contains(suffix, ".") {
			return hiddenName // no such top-level domain
		}
		if !icann || suffix != domain {
			break
		}
	}
	return domain
}
