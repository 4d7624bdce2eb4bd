package httpx

import (
	"io"
	"net/http"
	"strings"
)

// LingerAfterRefusal lets a refusal reach a caller who is still sending a large body. Closing
// a socket with unread input resets it, and the reset can overtake the answer. net/http waits
// a moment first, but not if the caller sent "Connection: close"; this makes it wait then too.
//
// A handler marks a body as unread by answering with "Connection: close". The result must be
// the server's outermost handler, since only net/http's own ResponseWriter takes the hint.
func LingerAfterRefusal(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		mayBeLarge := r.ContentLength < 0 || r.ContentLength > smallBody
		if r.Close && mayBeLarge && w.Header().Get("Connection") == "close" {
			// Overrunning a MaxBytesReader is the only way to ask for that wait.
			_, _ = io.Copy(io.Discard, http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0))
		}
	})
}
