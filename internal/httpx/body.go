package httpx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// MaxBody is the largest body that any route takes.
	MaxBody = 1 << 20

	readTimeout = 3 * time.Second
	// smallBody covers ordinary calls, which therefore never compete with a flood.
	smallBody = 16 << 10
)

var errBusy = errors.New("too many large bodies are being read")

// ReadBody returns the body of a request whose caller is already verified. On failure
// it has answered the request, and reports false.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, bool) {
	return read(w, r, limit, nil, WriteProblem)
}

// ReadUnverifiedBody is ReadBody, up to MaxBody, for a caller who has proved nothing yet. Only
// a few such callers at a time may send a large body, and the slowest gives way. A failure is
// answered with refuse.
func ReadUnverifiedBody(w http.ResponseWriter, r *http.Request, refuse Refusal) ([]byte, bool) {
	return read(w, r, MaxBody, &largeReads, refuse)
}

// Refusal writes the answer to a call that is not served. WriteProblem is one.
type Refusal func(w http.ResponseWriter, status int, detail string)

// Refuse answers a request without waiting for a body that will not be read.
func Refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Connection", "close")
	WriteProblem(w, status, detail)
}

func read(w http.ResponseWriter, r *http.Request, limit int64, limiter *readLimiter, answer Refusal) ([]byte, bool) {
	// Not every ResponseWriter has a connection to set a deadline on.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout))
	body, err := readAll(w, r, limit, limiter)

	if err == nil {
		_ = control.SetReadDeadline(time.Time{})
		return body, true
	}

	w.Header().Set("Connection", "close")
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		answer(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d KiB", limit>>10))
	case errors.Is(err, errBusy):
		answer(w, http.StatusServiceUnavailable, err.Error())
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(net.Error)):
		answer(w, http.StatusRequestTimeout, fmt.Sprintf("the whole body did not arrive within %s", readTimeout))
	default:
		answer(w, http.StatusBadRequest, "the body's framing is unreadable; check the sender's chunked encoding")
	}
	return nil, false
}

// readAll reads a body up to limit. Past smallBody it is counted by the limiter, if there is one.
func readAll(w http.ResponseWriter, r *http.Request, limit int64, limiter *readLimiter) (_ []byte, err error) {
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	source := http.MaxBytesReader(w, r.Body, limit)
	head, err := io.ReadAll(io.LimitReader(source, smallBody))
	if err != nil || len(head) < smallBody {
		return head, err
	}
	if limiter != nil {
		read := limiter.begin(w)
		defer func() {
			if limiter.end(read) {
				err = errBusy
			}
		}()
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(head), source))
}
