package standby

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"gaterelay/internal/httpx"
	"gaterelay/relay/schedule"
)

const (
	// transitTime lets an answer that the active relay gives at its own deadline arrive.
	transitTime = 300 * time.Millisecond
	// callLimit is for a route that declares no limit. It outlasts a plugin's long poll.
	callLimit = 35 * time.Second
	// watchEvery is how often a waiting call checks that its leader still leads.
	watchEvery = 250 * time.Millisecond
	// unrepeatableGrace is how long a replaced leader still has to answer a call that
	// cannot be sent to its successor.
	unrepeatableGrace = 2 * time.Second
)

// hopHeaders describe one connection, not the call.
var hopHeaders = []string{
	"Connection", "Expect", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// forward makes one try at the leader. With an error, which is fit to show the
// caller, it has written nothing and the call may be tried again.
func (h *Handler) forward(w http.ResponseWriter, c call, leader string) error {
	limit := callLimit
	if c.route.AnswerWithin > 0 {
		limit = c.route.AnswerWithin + transitTime
	}
	ctx, cancel := context.WithDeadline(c.Context(), c.received.Add(limit))
	defer cancel()
	go h.cancelWhenReplaced(ctx, cancel, c, leader)

	out, err := http.NewRequestWithContext(ctx, c.Method, leader, bytes.NewReader(c.body))
	if err != nil {
		h.warn("cannot reach the active relay", "its RELAY_ADVERTISE_URL is not a URL")
		return errors.New("the active relay's address is not a URL")
	}
	out.URL.Path, out.URL.RawPath, out.URL.RawQuery = c.URL.Path, c.URL.RawPath, c.URL.RawQuery
	out.Header = endToEnd(c.Header)
	h.signer.sign(out, c)
	withheld := func() bool { return false }
	if !c.route.Repeatable && len(c.body) > 0 {
		withheld = withholdBody(out)
	}

	got, err := h.exchange(out)
	switch {
	case err == nil && stopped(got.Status, got.Header):
		return errors.New("the active relay is stopping or starting")
	case err == nil:
		maps.Copy(w.Header(), got.Header)
		w.WriteHeader(got.Status)
		_, _ = w.Write(got.Body)
		return nil
	case !c.route.Repeatable && !httpx.NeverSent(err) && !withheld():
		// The leader may have served it.
		c.fail(w, http.StatusBadGateway, "the active relay did not answer")
		return nil
	}
	// The caller may be anyone, so only the log learns the leader's address.
	if ctx.Err() == nil {
		h.warn("cannot reach the active relay at its RELAY_ADVERTISE_URL", httpx.Describe(err))
	}
	return errors.New("the active relay does not answer")
}

// withholdBody keeps a call's body back until the leader asks for it. A leader that had
// stopped or frozen by then cannot have served the call, which may therefore go to the
// next. The function that it returns reports whether that is so, and then keeps it so.
func withholdBody(out *http.Request) (withheld func() bool) {
	body := &offeredBody{ReadCloser: out.Body}
	out.Header.Set("Expect", "100-continue")
	out.Body, out.GetBody = body, nil
	return func() bool { return !body.settle(false) }
}

// offeredBody is either taken, by its first Read, or withdrawn before that.
type offeredBody struct {
	io.ReadCloser
	once  sync.Once
	taken bool
}

// settle reports whether the body is taken. Only the first call decides.
func (b *offeredBody) settle(take bool) (taken bool) {
	b.once.Do(func() { b.taken = take })
	return b.taken
}

func (b *offeredBody) Read(p []byte) (int, error) {
	if !b.settle(true) {
		return 0, io.ErrClosedPipe
	}
	return b.ReadCloser.Read(p)
}

// exchange reads the whole answer, so that one that breaks midway can be retried.
func (h *Handler) exchange(out *http.Request) (httpx.Response, error) {
	response, err := h.transport.RoundTrip(out)
	if err != nil {
		return httpx.Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return httpx.Response{Status: response.StatusCode, Header: endToEnd(response.Header), Body: body}, err
}

// cancelWhenReplaced frees a call that is stuck on a frozen relay. One that is
// handing over in good order gets until its successor is in place, and longer for
// a call that cannot be tried again.
func (h *Handler) cancelWhenReplaced(ctx context.Context, cancel func(), c call, leader string) {
	for schedule.Pause(ctx, watchEvery) {
		if now, err := h.leader.get(); h.active.Load() != nil || err == nil && now != "" && now != leader {
			break
		}
	}
	if !c.route.Repeatable {
		schedule.Pause(ctx, unrepeatableGrace)
	}
	cancel()
}

// endToEnd returns a copy of the headers without the hopHeaders.
func endToEnd(h http.Header) http.Header {
	h = h.Clone()
	for _, name := range hopHeaders {
		h.Del(name)
	}
	return h
}
