package approval

// Secrets is whatever lets its holder decide a request, or was masked in it. The store seals it,
// and it is erased when the request closes.
type Secrets struct {
	Link       string       // the one link on the card: ReviewURL, or the relay's own page
	PageDigest *TokenDigest // of the token in Link, when that is the relay's own page

	// Unmasked is the question as the guard sent it, if masking changed it. A new policy
	// and a block must match what the agent really wrote.
	Unmasked *Question

	// KeyHash is that of the agent's own key, if it asked with one. A reload may revoke it.
	KeyHash *TokenDigest

	ReviewURL   string
	DecisionURL string
	Token       string
	Inbound     *Inbound `json:",inline"` // nil for a guard that wants no secret back
}

// Inbound is the shared secret that verified a webhook, and the way that it came. It is
// never modified.
type Inbound struct {
	Secret string `json:"InboundSecret"`
	Header string `json:"InboundHeader"` // empty if the webhook was signed with Secret instead
	Scheme string `json:"InboundScheme"` // "Bearer" if that word came before Secret, or else empty
}

// TokenDigest is the SHA-256 hash of a review token, or of an agent's key.
type TokenDigest = [32]byte
