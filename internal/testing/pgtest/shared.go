package pgtest

import (
	"sync"
	"testing"
)

// shared returns the server that a package's tests share. It is nil unless TestMain called Share.
var shared func() (*Server, error)

// Share has Database use one server for all of a package's tests, since making one takes
// a second. It starts when it is first needed. Call it in TestMain:
//
//	defer pgtest.Share()()
func Share() (stop func()) {
	var server *Server
	shared = sync.OnceValues(func() (_ *Server, err error) {
		server, err = Launch(quick...)
		return server, err
	})
	return func() {
		if server != nil {
			server.Close()
		}
	}
}

// Database returns the URL of an empty database, or skips the test where PostgreSQL is not
// installed. A test that stops or reconfigures the server needs one of its own, from New.
func Database(t testing.TB) string {
	t.Helper()
	if shared == nil {
		return New(t).Database(t)
	}
	server, err := shared()
	require(t, err)
	return server.Database(t)
}
