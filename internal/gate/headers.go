package gate

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"gaterelay/internal/approval"
)

// DecidedByHeader tells Gate's host which rule or people made a decision. Bytes
// outside printable ASCII, and "%", are percent-encoded.
const DecidedByHeader = "X-Relay-Decided-By"

// inboundHeader is how a decision carries the secret that Gate's RequireInboundSecret
// demands. The zero value means that no way is known, and the secret is not sent.
type inboundHeader struct{ name, value string }

// inboundHeader chooses the header for one request. Gate does not publish the name, so
// unless the operator overrides it, the secret goes back the way that it came.
func (c *Client) inboundHeader(s approval.Secrets) inboundHeader {
	came := cmp.Or(s.Inbound, &approval.Inbound{})
	name, scheme := came.Header, came.Scheme
	if name == "" || c.cfg.InboundHeader != "" {
		name, scheme = http.CanonicalHeaderKey(cmp.Or(c.cfg.InboundHeader, c.cfg.SecretHeader)), ""
		if name == "Authorization" {
			scheme = "Bearer"
		}
	}
	switch {
	case name == "", name == DecidedByHeader: // the host would record the secret as a name
		return inboundHeader{}
	case name == "Authorization" && c.authorization() != "": // the host's own credential needs it
		return inboundHeader{}
	case scheme != "":
		return inboundHeader{name, scheme + " " + came.Secret}
	}
	return inboundHeader{name, came.Secret}
}

func decisionHeaders(inbound inboundHeader, d approval.Decision) http.Header {
	h := http.Header{}
	if inbound.name != "" {
		h.Set(inbound.name, inbound.value)
	}
	h.Set("Content-Type", "application/x-www-form-urlencoded")
	if author := d.Author(); author != "" {
		h.Set(DecidedByHeader, percentEncode(author))
	}
	return h
}

// percentEncode makes any text a valid header value that Uri.UnescapeDataString restores.
func percentEncode(s string) string {
	var out strings.Builder
	for _, b := range []byte(s) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
