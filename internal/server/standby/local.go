package standby

import (
	"bytes"
	"io"
	"maps"
	"net/http"
)

// stopped reports whether an answer means that the call should go to whichever
// relay is active next.
func stopped(status int, h http.Header) bool {
	return status == http.StatusServiceUnavailable && h.Get("Retry-After") != ""
}

// tryLocal runs the handler. If that has stopped, it reports false and leaves w as it was.
func tryLocal(h http.Handler, w http.ResponseWriter, r *http.Request) (answered bool) {
	before := w.Header().Clone()
	filter := &retryWriter{ResponseWriter: w}
	h.ServeHTTP(filter, r)
	if filter.dropped {
		clear(w.Header())
		maps.Copy(w.Header(), before)
	}
	return !filter.dropped
}

// tryUnread is tryLocal for a request whose body is still on the wire, so that the
// handler may refuse it unread. Without an answer, it returns the request rewound.
func tryUnread(h http.Handler, w http.ResponseWriter, r *http.Request) (rewound *http.Request, answered bool) {
	var seen bytes.Buffer
	if tryLocal(h, w, withBody(r, io.TeeReader(r.Body, &seen))) {
		return nil, true
	}
	return withBody(r, io.MultiReader(&seen, r.Body)), false
}

func withBody(r *http.Request, body io.Reader) *http.Request {
	clone := *r
	clone.Body = io.NopCloser(body)
	return &clone
}

// retryWriter passes an answer on, unless it comes from a handler that has stopped. That
// one is dropped, so that the call can be tried again.
type retryWriter struct {
	http.ResponseWriter
	dropped bool
}

func (w *retryWriter) WriteHeader(status int) {
	w.dropped = w.dropped || stopped(status, w.Header())
	if !w.dropped {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *retryWriter) Write(p []byte) (int, error) {
	if w.dropped {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap lets http.ResponseController reach the connection.
func (w *retryWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
