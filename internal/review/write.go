package review

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"strconv"

	"gaterelay/internal/safetext"
	"gaterelay/internal/wording"
)

var (
	//go:embed templates/*.html
	markup embed.FS
	//go:embed templates/page.css
	pageStyle string
	//go:embed templates/inbox.css
	inboxStyle string
	style      = pageStyle + inboxStyle

	capitalise = wording.Capitalise

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style":      func() template.CSS { return template.CSS(style) },
		"line":       safetext.Flat,
		"lines":      safetext.Escape,
		"quote":      func(text string) template.HTML { return quote(text, safetext.OneLine) },
		"fold":       func(text string) template.HTML { return fold(text, safetext.OneLine) },
		"capitalise": capitalise,
		"number":     number,
		"count":      count,
		"maxReason":  func() int { return MaxReason },
		"inboxURL":   func() string { return inboxURL },
		"loadedAt":   loadedAt,
	}).ParseFS(markup, "templates/*.html"))

	styleHash     = sha256.Sum256([]byte(style))
	contentPolicy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) +
		"'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Result is a page that decides nothing.
type Result struct {
	Notice
	Details []Notice
	Facts   []Fact
	Reason  string   // the reason or note on record; unlike a fact, it keeps its line breaks
	Typed   string   // what the visitor typed, handed back because it may not be on record
	Visitor *Account // who is signed in, if anyone
	// WrongAccount says that the page might hold more for someone else, and offers to change.
	WrongAccount bool
	Links        []Link
}

// protect sets the headers of every response to a review link, redirects included.
func protect(h http.Header) {
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Robots-Tag", "noindex, nofollow")
}

// WriteResult shows how something ended.
func WriteResult(w http.ResponseWriter, status int, r Result) { write(w, status, "result", r) }

// WriteNotFound gives the one answer for every link that does not work, so that
// nobody learns from it which requests exist.
func WriteNotFound(w http.ResponseWriter) {
	WriteResult(w, http.StatusNotFound, Result{Notice: Notice{
		Tone:  Neutral,
		Title: "This request is not available",
		Text:  "The link may be incomplete, or its request may have closed and been forgotten. Nothing can be decided at this address.",
	}})
}

// write renders before it answers, so that buttons never follow half a question.
func write[T requestPage | closedPage | inboxPage | listPage | haltPage | batchPage | Result](w http.ResponseWriter, status int, name string, data T) {
	protect(w.Header())
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, data); err != nil {
		http.Error(w, "the page could not be rendered", http.StatusInternalServerError)
		return
	}
	if status == http.StatusOK || status == http.StatusGone { // the pages that tell of a state
		// Despite no-store, Chromium's Back shows a page from memory unless a cookie has changed since.
		http.SetCookie(w, &http.Cookie{Name: "relay-fresh", Value: rand.Text(), Path: "/", MaxAge: 1, HttpOnly: true, SameSite: http.SameSiteLaxMode}) //nolint:gosec // nothing reads it
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(page.Len()))
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}
