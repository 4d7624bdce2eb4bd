package pictures_test

import (
	"testing"

	"gaterelay/internal/testing/browsertest"
)

func TestMain(m *testing.M) {
	defer browsertest.Share()()
	m.Run()
}
