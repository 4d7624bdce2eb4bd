package approval_test

import (
	"strings"
	"testing"
	"unsafe"

	"gaterelay/internal/approval"
)

func TestFindingsCountTowardTheLimitOnTextEvenWhenEmpty(t *testing.T) {
	q := approval.Question{Preview: strings.Repeat("a", 5000), Findings: make([]approval.Finding, 1000)}
	if got, least := q.TextSize(), 5000+1000*int(unsafe.Sizeof(approval.Finding{})); got < least {
		t.Errorf("it counts as %d bytes, and takes %d", got, least)
	}
}
