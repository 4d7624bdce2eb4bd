package relay

import "time"

// DeliveryBudget is how long a guard waits to hear of its request. Gate gives up
// after five seconds.
const DeliveryBudget = 4 * time.Second

// Submission is a verified question from a guard.
type Submission struct {
	Question
	Secrets    Secrets   // Gate's own; the relay fills in Link and PageDigest
	ReceivedAt time.Time // when any relay first had it, which starts DeliveryBudget
}

// Receipt says why Submit succeeded.
type Receipt string

// The receipts.
const (
	ReceiptPosted  Receipt = "posted"
	ReceiptQueued  Receipt = "queued" // only a working channel's rate limit holds it back
	ReceiptDecided Receipt = "decided"
)

// Visit is someone presenting a review link.
type Visit struct {
	ID     string
	Digest TokenDigest
	Person Person
}

// Ballot is a visitor's choice.
type Ballot struct {
	Visit
	Outcome Outcome
	Reason  string
}
