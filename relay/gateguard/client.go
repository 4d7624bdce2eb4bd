package gateguard

import (
	"context"
	"time"

	"gaterelay/internal/approval"
)

// Client makes the relay's calls to Gate. Its methods make no retries.
type Client interface {
	// Address names the server that a link would be fetched from, so that each
	// is paced on its own. It reports false for a link that may not be called.
	Address(link string) (string, bool)
	// Look fetches a review link, which changes nothing at Gate.
	Look(ctx context.Context, reviewURL string) Sighting
	// Send posts a decision, then looks at the review link to check on it.
	Send(ctx context.Context, s approval.Secrets, d approval.Decision) Attempt
}

// Sighting is what one fetch of a review link showed.
type Sighting struct {
	Link LinkState
	// The rest is only for LinkHidden.
	Cause      string        // the status or failure and its fix, without the link
	Busy       bool          // the host answered 429 or 503, as its rate limiter would
	RetryAfter time.Duration // the pause that a busy host asked for, if any
}

// LinkState is how Gate answered for a review link.
type LinkState uint8

// The states of a link.
const (
	LinkHidden LinkState = iota // a 401, a redirect or an error, which proves nothing
	LinkLive                    // 200
	LinkGone                    // 404
)

// Attempt is the result of sending a decision once.
type Attempt struct {
	// Result is Taken for a 2xx after which the link is neither live nor behind a
	// login; NotTaken when this attempt surely decided nothing; and otherwise Unknown.
	Result approval.Result
	Link   LinkState // as seen after the attempt
	// Cause says what happened, for any other Result than Taken. Reviewers read it.
	Cause string
	// Advice is what only the operator can use: addresses, settings, the likely fix.
	// Neither holds a secret.
	Advice string
}
