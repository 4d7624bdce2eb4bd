package hostname_test

import (
	"errors"
	"strings"
	"testing"

	"gaterelay/internal/hostname"
)

// Stored grants hold a hash of these forms.
func TestEverySpellingHasOneForm(t *testing.T) {
	for _, c := range []struct{ sent, normal, unicode string }{
		{"Pkg.Go.DEV.", "pkg.go.dev", "pkg.go.dev"},
		{"ｅvil.test", "evil.test", "evil.test"},
		{"r3---sn_x.example.com", "r3---sn_x.example.com", "r3---sn_x.example.com"},
		{"r3---sn.BÜCHER.de。", "r3---sn.xn--bcher-kva.de", "r3---sn.bücher.de"},
		{"faß.de", "xn--fa-hia.de", "faß.de"},
		{"\u0430pple.com", "xn--pple-43d.com", "\u0430pple.com"},
		{"192.0.2.7.", "192.0.2.7", "192.0.2.7"},
		{"::ffff:192.0.2.7", "192.0.2.7", "192.0.2.7"},
		{"[2001:DB8:0::1]", "2001:db8::1", "2001:db8::1"},
	} {
		normal, err := hostname.Normal(c.sent)
		if unicode := hostname.Unicode(normal); err != nil || normal != c.normal || unicode != c.unicode {
			t.Errorf("%s: got %s, %s, %v", c.sent, normal, unicode, err)
		}
	}
}

func TestWhatIsNoHost(t *testing.T) {
	for want, hosts := range map[error][]string{
		hostname.ErrSyntax:  {"", "a..b", "a/b", "*.example.com", "fe80::1%eth0", strings.Repeat("é", 1<<20)},
		hostname.ErrAddress: {"3221225991", "0xc0.0.2.7", "192.0.519", "192.000.002.007"},
	} {
		for _, host := range hosts {
			if _, err := hostname.Normal(host); !errors.Is(err, want) {
				t.Errorf("%.30q: %v", host, err)
			}
		}
	}
}
