// Package hostname gives every spelling of a host one form, which rules, grants and
// reviewers all see.
package hostname

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

const (
	maxName = 253
	// maxUnicodeName bounds the input to punycode, whose cost is quadratic.
	maxUnicodeName = 4 * maxName
)

// Why a host has no normal form.
var (
	ErrSyntax  = errors.New("the host is neither a DNS name nor an IP address")
	ErrAddress = errors.New("the host is a malformed IP address: an IPv4 address must be four decimal numbers with no leading zeros")
)

var (
	// profile is laxer than idna.Lookup, which rejects real hosts: those with an underscore,
	// and those like r3---sn.example.com. It lets a pattern's wildcards through too.
	profile = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	dnsName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// endsInNumber matches a host whose last label is decimal, octal or hexadecimal. No DNS
	// name has one, and URL parsers and inet_aton read such a host as an IPv4 address.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// Normal returns an IP address in its usual spelling, or a name in lower-case punycode
// without a final dot. Stored grants hold a hash of this form, so it must not change.
//
// 3221225991, 0xc0.0.2.7 and 192.0.519 all reach 192.0.2.7, and would slip past a rule or a
// reviewer. They are refused and not converted, since programs differ on whether 010 is eight or ten.
func Normal(host string) (string, error) {
	host, err := Fold(host)
	switch {
	case err != nil:
		return "", err
	case isAddress(host):
		return host, nil
	case len(host) > maxName || !dnsName.MatchString(host):
		return "", ErrSyntax
	case endsInNumber.MatchString(host):
		return "", ErrAddress
	}
	return host, nil
}

// Fold spells a host as Normal does, without checking that it is one. It is for
// patterns, whose wildcards it leaves in place.
func Fold(host string) (string, error) {
	if len(host) > maxUnicodeName {
		return "", ErrSyntax
	}
	if bare := strings.Trim(host, "[]"); isAddress(bare) {
		return netip.MustParseAddr(bare).Unmap().String(), nil
	}
	name, err := profile.ToASCII(host)
	if err != nil {
		return "", ErrSyntax
	}
	return strings.TrimSuffix(name, "."), nil
}

// Unicode returns a normal host in its own script, or unchanged if it has no other spelling.
func Unicode(host string) string {
	if len(host) > maxName {
		return host
	}
	name, err := profile.ToUnicode(host)
	// The profile maps some characters to others, which could hide a look-alike.
	if again, _ := Fold(name); err != nil || again != host {
		return host
	}
	return name
}

func isAddress(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.Zone() == ""
}
