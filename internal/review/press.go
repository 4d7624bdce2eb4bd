package review

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"gaterelay/relay"
)

// visit is one HTTP request from a visitor who has been identified. Its ID is empty on the
// pages of the inbox. Each function that picks a page for it also writes the whole response.
type visit struct {
	relay.Visit
	token   string
	w       http.ResponseWriter
	r       *http.Request
	log     *slog.Logger
	account *Account
	// press is this one, or the one that a GET follows. It is zero for a plain GET.
	press
}

// press is what a page needs to know of a press, besides the present state.
type press struct {
	key  string // in the address of the page that follows it
	page string // the ID of that page's request, if it has one
	by   string // Person.Name
	form Form

	rejected string            // why it decided nothing, if the form itself is at fault
	heldBack map[string]string // the same for some of several requests, by ID
	standing int64             // the block that it made on an agent's page, or what it ended
}

// pressQuery names a press in the address of the page that follows it.
const pressQuery = "pressed"

// IsBrowser reports whether a client asks for HTML. Any other is answered in its POST, with a
// status that says what came of it.
func IsBrowser(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// redirected sends a browser on to the page that shows what came of its press, and reports
// whether it did. The page's URL is relative, so a token in it goes nowhere that it has not been.
func (h *Handler) redirected(v visit, page string) bool {
	if !IsBrowser(v.r) {
		return false
	}
	v.key, v.by = rand.Text(), v.Person.Name()
	h.presses.keep(v.press)
	Redirect(v.w, withQuery(page, pressQuery+"="+v.key))
	return true
}

// recall adds to a GET the press that its address names, if that is the visitor's own and led to this page.
func (h *Handler) recall(v *visit) {
	p := h.presses.find(v.r.URL.Query().Get(pressQuery))
	if v.r.Method != http.MethodPost && p.key != "" && p.by == v.Person.Name() && p.page == v.ID {
		v.press = p
	}
}

// maxPressBytes bounds the memory of presses. It has room for thousands of ordinary ones.
const maxPressBytes = 8 << 20

// pressMemory holds the latest presses. A page whose press is forgotten, as after a restart, still
// shows the present state. It lacks only a choice that did not count, and the text typed with it.
type pressMemory struct {
	mu    sync.Mutex
	byKey map[string]press
	keys  []string // oldest first
	bytes int
}

func (m *pressMemory) keep(p press) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byKey[p.key], m.keys, m.bytes = p, append(m.keys, p.key), m.bytes+p.size()
	for m.bytes > maxPressBytes {
		m.bytes -= m.byKey[m.keys[0]].size()
		delete(m.byKey, m.keys[0])
		m.keys = m.keys[1:]
	}
}

// find returns the zero press for a key that it does not know.
func (m *pressMemory) find(key string) press {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byKey[key]
}

// size estimates a press's memory. Its form's texts keep the whole body alive, and a decoded copy.
func (p press) size() int {
	const besidesText, perID = 1024, 64
	return besidesText + 2*p.form.size + perID*(len(p.form.IDs)+len(p.form.Ticked))
}

// unavailable is for a failure of the engine, which may have come before or after a choice was recorded.
func (v visit) unavailable(err error) {
	v.log.Error("the review page could not be served", "id", fmt.Sprintf("%.80s", v.ID), "error", err)
	back := backTo(inboxURL)
	if v.ID != "" {
		back = Link{"Back to the request", requestURL(v.ID, v.token)}
	}
	v.w.Header().Set("Retry-After", "2")
	WriteResult(v.w, http.StatusServiceUnavailable, Result{
		Notice: warning("The relay cannot record anything just now",
			"If you made a choice, do not assume that it counted. Go back in a moment: if the request is still open, choose again."),
		Typed: v.form.Reason, Visitor: v.account, Links: []Link{back},
	})
}
