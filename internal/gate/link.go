package gate

import (
	"strconv"
	"strings"
)

// Allows reports whether a link lies under one of the addresses and is plain
// enough that a chat client, a browser and a proxy all read it the same way.
func (a Addresses) Allows(link string) bool {
	_, ok := a.match(link)
	return ok
}

// match is an allowed link, split into its Gate's address and the remainder.
type match struct {
	address
	label string // what a wildcard stood for
	rest  string // the path below the prefix, and the query
}

// server is the base URL at which the relay calls for the link.
func (m match) server() string { return m.internal.with(m.label) }

// match finds the most specific address that a link lies under. It compares text,
// because net/url accepts forms that browsers and proxies read differently.
func (a Addresses) match(link string) (match, bool) {
	_, tail, _ := strings.Cut(link, "://")
	slash := strings.IndexByte(tail, '/')
	if slash < 0 {
		return match{}, false
	}
	scheme, host, target := link[:len(link)-len(tail)], tail[:slash], tail[slash:]
	path, query, _ := strings.Cut(target, "?")
	if !plainPath(path) || !plainText(query, "/&=+", nil) {
		return match{}, false
	}
	for _, address := range a.list {
		label, ok := address.public.matchOrigin(scheme, host)
		rest, under := strings.CutPrefix(target, address.public.prefix)
		if ok && under && (rest == "" || rest[0] == '/' || rest[0] == '?') {
			return match{address, label, rest}, true
		}
	}
	return match{}, false
}

// matchOrigin reports whether a link's scheme and host are b's, and what b's wildcard stood for.
func (b baseURL) matchOrigin(scheme, host string) (label string, ok bool) {
	if !equalASCII(scheme, b.scheme) {
		return "", false
	}
	// Cut only a port that follows a name, not one that follows another port.
	if name, cut := strings.CutSuffix(host, defaultPorts[b.scheme]); cut && (strings.HasSuffix(name, "]") || !strings.Contains(name, ":")) {
		host = name
	}
	if !b.wildcard {
		return "", equalASCII(host, b.host)
	}
	dot := strings.IndexByte(host, '.')
	if dot < 0 {
		return "", false
	}
	return host[:dot], validLabel(host[:dot]) && equalASCII(host[dot:], b.host)
}

// equalASCII ignores letter case. Equal lengths keep out the longer Unicode
// letters that fold to ASCII ones, such as the Kelvin sign.
func equalASCII(s, ascii string) bool { return len(s) == len(ascii) && strings.EqualFold(s, ascii) }

func validLabel(label string) bool {
	return label != "" && len(label) <= 63 &&
		!strings.ContainsFunc(label, func(r rune) bool { return !alphanumeric(r) && r != '-' && r != '_' })
}

// plainPath refuses whatever a server might resolve to a path outside the prefix.
func plainPath(path string) bool {
	if strings.Contains(path, "//") {
		return false
	}
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "." || segment == ".." {
			return false
		}
	}
	return plainText(path, "/=+", func(b byte) bool { return b < ' ' || strings.IndexByte(`./\%;`, b) >= 0 })
}

// plainText reports whether s holds only unreserved characters, the extra ones,
// and percent escapes of bytes that are not banned.
func plainText(s, extra string, banned func(byte) bool) bool {
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case alphanumeric(rune(c)), strings.IndexByte("-._~", c) >= 0, strings.IndexByte(extra, c) >= 0:
		case c == '%' && i+2 < len(s):
			b, err := strconv.ParseUint(s[i+1:i+3], 16, 8)
			if err != nil || banned != nil && banned(byte(b)) {
				return false
			}
			i += 2
		default:
			return false
		}
	}
	return true
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
