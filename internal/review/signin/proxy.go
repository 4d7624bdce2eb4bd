package signin

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"gaterelay/internal/approval"
)

// Google's Identity-Aware Proxy puts a namespace before the address. Its other namespaces
// are for outside identities, whose addresses nobody has verified.
const (
	iapHeader    = "X-Goog-Authenticated-User-Email"
	iapNamespace = "accounts.google.com:"
)

// Proxy takes the visitor's email from a header that an authenticating proxy sets. Anyone
// can send that header, so it counts only on a connection from one of the proxy's addresses.
type Proxy struct {
	header  string
	trusted []netip.Prefix
}

// NewProxy takes RELAY_IDENTITY_HEADER, and RELAY_TRUSTED_PROXIES: CIDRs or single
// addresses, separated by commas.
func NewProxy(header, trustedProxies string) (*Proxy, error) {
	p := &Proxy{header: http.CanonicalHeaderKey(header)}
	var problems []error
	if !httpguts.ValidHeaderFieldName(header) {
		problems = append(problems, errors.New("RELAY_IDENTITY_HEADER must be a header's name, such as X-Forwarded-Email"))
	}
	for entry := range strings.SplitSeq(trustedProxies, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		prefix, err := parseTrusted(entry)
		if err != nil {
			problems = append(problems, fmt.Errorf("RELAY_TRUSTED_PROXIES: %q %w", entry, err))
		}
		p.trusted = append(p.trusted, prefix)
	}
	if len(p.trusted) == 0 {
		problems = append(problems, errors.New("RELAY_TRUSTED_PROXIES must list the proxy's addresses, such as 10.0.3.7/32"))
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return p, nil
}

func parseTrusted(entry string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(entry); err == nil {
		return addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(entry)
	switch {
	case err != nil, prefix.Addr().Is4In6():
		return prefix, errors.New("is not an address or a CIDR like 10.0.3.0/24")
	case prefix.Bits() == 0:
		return prefix, errors.New("would let anyone claim any identity; list only the proxy's addresses")
	}
	return prefix, nil
}

// Identify believes the header only on a connection from a trusted proxy.
func (p *Proxy) Identify(r *http.Request) (Visitor, error) {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	from := peer.Addr().Unmap().WithZone("")
	if err != nil || !slices.ContainsFunc(p.trusted, func(t netip.Prefix) bool { return t.Contains(from) }) {
		return Visitor{}, fmt.Errorf("the request came from %s, which is not in RELAY_TRUSTED_PROXIES", from)
	}
	values := r.Header[p.header]
	if len(values) > 1 {
		return Visitor{}, fmt.Errorf("%s was sent more than once; the proxy must replace it, not add to it", p.header)
	}
	if len(values) == 0 || values[0] == "" {
		return Visitor{}, fmt.Errorf("the proxy named nobody in %s", p.header)
	}
	value := values[0]
	if p.header == iapHeader {
		value = strings.TrimPrefix(value, iapNamespace)
	}
	email, ok := normalEmail(value)
	if !ok {
		return Visitor{}, fmt.Errorf("%s must hold one email address and nothing else", p.header)
	}
	return Visitor{Person: approval.Person{Email: email}}, nil
}
