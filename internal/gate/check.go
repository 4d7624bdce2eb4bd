package gate

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// unknownReview is a link that Gate never issued, at its default EndpointPath.
	unknownReview = "/invarix-gate/approvals/00000000000000000000000000000000?t=relay-doctor"
	checkTimeout  = 5 * time.Second
)

// AddressCheck is what one harmless GET showed about one address.
type AddressCheck struct {
	Address   string
	Skipped   bool // a wildcard names no host to try
	Reachable bool
	LetsIn    bool // it gave the 404 that Gate gives for an unknown request
	Detail    string
	Fix       string // empty when there is nothing to do
}

// Check tries every address at once, and changes nothing at Gate.
func (c *Client) Check(ctx context.Context) []AddressCheck {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checks := make([]AddressCheck, len(c.cfg.Addresses.list))
	var wg sync.WaitGroup
	for i, a := range c.cfg.Addresses.list {
		wg.Go(func() { checks[i] = c.check(ctx, a) })
	}
	wg.Wait()
	return checks
}

func (c *Client) check(ctx context.Context, a address) AddressCheck {
	check := AddressCheck{Address: a.public.String()}
	if a.internal != a.public {
		check.Address += "=" + a.internal.String()
	}
	if a.internal.wildcard {
		check.Skipped, check.Detail = true, "a wildcard names no host to try"
		return check
	}
	status, err := c.call(ctx, http.MethodGet, a.public.with("any")+unknownReview, http.Header{}, nil)
	if err != nil {
		check.Detail = err.Error()
		check.Fix = "check the address, the firewall and NO_PROXY; if the relay reaches Gate elsewhere, write public=internal in RELAY_GATE_URL"
		return check
	}
	check.Reachable, check.Detail = true, answered(status)+" for an unknown request"
	switch {
	case status == http.StatusNotFound:
		check.LetsIn = true
		check.Detail += ", as it should"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		check.Fix = "set RELAY_GATE_AUTHORIZATION to a value that Gate's authorisation policy accepts"
	case status < http.StatusBadRequest:
		check.Fix = "a login page or a redirect is in the way, so set RELAY_GATE_AUTHORIZATION, or write public=internal in RELAY_GATE_URL to call Gate directly"
	default:
		check.Fix = "check that Gate is running at this address, and any proxy in front of it"
	}
	return check
}
