package review

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/gorilla/mux"

	"gaterelay/internal/review/signin"
	"gaterelay/relay"
)

// These have two segments after /review/, so no request's id can collide with them.
// Both take a returnPath in the query, as "to".
const (
	switchPath  = "/review/account/switch"
	signOutPath = "/review/account/sign-out"
)

// SignIn says who is visiting: *signin.Flow or *signin.Proxy.
type SignIn interface {
	Identify(r *http.Request) (signin.Visitor, error)
}

// returnPath is the page to come back to after signing in: what follows "/review/" in its
// URL. The empty one is the inbox. That of a request holds its token, so it is a secret.
type returnPath string

// maxReturnPath has room for any request's link, and keeps a redirect within a proxy's buffers.
const maxReturnPath = 512

var returnPathSyntax = regexp.MustCompile(`^[\w%.~-]*(\?[\w%.~=&+-]*)?$`)

// parseReturnPath reads a returnPath from untrusted text. What is not one becomes the inbox.
func parseReturnPath(text string) returnPath {
	if len(text) > maxReturnPath || !returnPathSyntax.MatchString(text) {
		return ""
	}
	return returnPath(text)
}

func (h *Handler) urlOf(path string) string { return strings.TrimRight(h.cfg.PublicURL, "/") + path }

func (h *Handler) returnURL(p returnPath) string { return h.urlOf("/review/" + string(p)) }

func (h *Handler) accountURL(path string, back returnPath) string {
	return h.urlOf(path + "?to=" + url.QueryEscape(string(back)))
}

// identify finds out who is visiting the request with this id or, with none, the inbox.
// Call it before anything is looked up. Where nobody signs in, the visit's Person is the
// zero value and it has no account.
//
// If it reports false it has answered: a GET by sending the visitor to sign in, and a
// POST with a page that hands back the text that they typed.
func (h *Handler) identify(w http.ResponseWriter, r *http.Request, id string, form Form) (visit, bool) {
	v := visit{Visit: relay.Visit{ID: id}, token: form.Token, w: w, r: r, log: h.cfg.Log, press: press{form: form}}
	if form.Token != "" { // without one, the engine lets in the request's named approvers alone
		v.Digest = Digest(form.Token)
	}
	if h.cfg.SignIn == nil {
		h.recall(&v)
		return v, true
	}
	back := parseReturnPath(placeOf(r).query())
	if id != "" {
		back = parseReturnPath(linkPath(id, form.Token))
	}
	visitor, err := h.cfg.SignIn.Identify(r)
	v.Person, v.account = visitor.Person, h.account(visitor, back)
	switch signedOut := errors.Is(err, signin.ErrSignedOut); {
	case err == nil:
		h.logCaveats(visitor)
		h.recall(&v)
	case signedOut && r.Method == http.MethodPost:
		// A decision is never carried through a sign-in: the person chooses again.
		WriteResult(w, http.StatusUnauthorized, Result{
			Notice: nothingDecided("You are not signed in, or no longer. Sign in, then choose again."),
			Typed:  form.Reason, Links: []Link{{"Sign in", h.returnURL(back)}},
		})
	case signedOut:
		h.beginSignIn(w, r, back, signin.AnyAccount)
	default:
		h.signInFailed(w, err, back, Result{Visitor: v.account, Typed: form.Reason})
	}
	return v, err == nil
}

// mountSignIn adds the routes that a Flow needs. Call it before adding /review/{id}.
func (h *Handler) mountSignIn(router *mux.Router) {
	// A link with a token is for a request whose id happens to be "callback".
	router.Path(signin.CallbackPath).Methods(http.MethodGet).
		MatcherFunc(func(r *http.Request, _ *mux.RouteMatch) bool { return !r.URL.Query().Has("t") }).
		Handler(pageRoute(h.finishSignIn))

	// This is a link because the pages' form-action policy stops a form from being redirected
	// to the provider. It leaves the session as it is, so another site gains nothing by it.
	router.Path(switchPath).Methods(http.MethodGet).Handler(pageRoute(func(w http.ResponseWriter, r *http.Request) {
		h.beginSignIn(w, r, parseReturnPath(r.URL.Query().Get("to")), signin.AnotherAccount)
	}))
	router.Path(signOutPath).Methods(http.MethodPost).Handler(pageRoute(func(w http.ResponseWriter, r *http.Request) {
		if h.refusedAsCrossOrigin(w, r) {
			return
		}
		h.flow.SignOut(w, r)
		WriteResult(w, http.StatusOK, Result{
			Notice: Notice{Tone: Neutral, Title: "You are signed out", Text: "On a shared device, also sign out where you signed in."},
			Links:  []Link{{"Sign in", h.returnURL(parseReturnPath(r.URL.Query().Get("to")))}},
		})
	}))
}

func (h *Handler) beginSignIn(w http.ResponseWriter, r *http.Request, back returnPath, prompt signin.Prompt) {
	to, err := h.flow.Begin(w, r, string(back), prompt)
	if err != nil {
		h.signInFailed(w, err, back, Result{})
		return
	}
	Redirect(w, to)
}

func (h *Handler) finishSignIn(w http.ResponseWriter, r *http.Request) {
	returnTo, err := h.flow.Finish(w, r)
	switch back := returnPath(returnTo); {
	case err == nil:
		Redirect(w, h.returnURL(back))
	case errors.Is(err, signin.ErrNoAccountChooser):
		h.beginSignIn(w, r, back, signin.Reauthenticate)
	case errors.Is(err, signin.ErrTrial):
		WriteResult(w, http.StatusOK, Result{Notice: Notice{
			Tone: Neutral, Title: "Back to the terminal", Text: "Copy this page’s whole address, and paste it where relay doctor is waiting.",
		}})
	case errors.Is(err, signin.ErrOtherBrowser):
		WriteResult(w, http.StatusForbidden, Result{
			Notice: warning("You are not signed in yet", err.Error()+" Start again here, or open the link from chat in this browser."),
			Links:  []Link{{"Start again", h.returnURL(back)}},
		})
	default:
		h.signInFailed(w, err, back, Result{})
	}
}

// Redirect answers with 303 and a page's headers, whose referrer policy keeps the link from the next site.
func Redirect(w http.ResponseWriter, to string) {
	protect(w.Header())
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

// signInFailed completes and writes a page that says why, and offers another try. The
// visitor is told what concerns them; settings and addresses go only to the log.
func (h *Handler) signInFailed(w http.ResponseWriter, err error, back returnPath, page Result) {
	h.logLimit.Do(func() { h.cfg.Log.Warn("sign-in failed", "cause", err) })
	status, why := http.StatusForbidden, "The proxy in front of the relay did not say who you are. Your sign-in there may have ended."
	page.Links = []Link{{"Try again", h.returnURL(back)}}
	if refusal, ok := errors.AsType[signin.Refusal](err); ok {
		why, page.WrongAccount = string(refusal), page.Visitor != nil
		if !page.WrongAccount {
			page.Links = append(page.Links, Link{"Use another account", h.accountURL(switchPath, back)})
		}
	} else if errors.Is(err, signin.ErrProvider) {
		status, why = http.StatusBadGateway, "The relay could not check who you are with the provider. If this lasts, its operator will find the cause in its log."
	}
	page.Notice = warning("You could not be signed in", why+" Nothing was decided.")
	WriteResult(w, status, page)
}

// refusedAsCrossOrigin keeps another site from spending a visitor's identity. The
// token cannot do that, since everyone in the channel has it.
//
// Our own form arrives with "Origin: null" because of its referrer policy, and so
// can anyone's. Only Sec-Fetch-Site tells them apart, and it must say same-origin:
// a sibling domain is same-site, and gets the cookies.
func (h *Handler) refusedAsCrossOrigin(w http.ResponseWriter, r *http.Request) bool {
	if h.cfg.SignIn == nil || h.sameOrigin.Check(r) == nil {
		return false
	}
	h.logLimit.Do(func() { h.cfg.Log.Warn("refused a form that another site posted", "peer", r.RemoteAddr) })
	w.Header().Set("Connection", "close") // the body is not read
	// It offers no retry of its own, since the other site chose the address.
	WriteResult(w, http.StatusForbidden, Result{Notice: nothingDecided("This form came from another site, or from a browser too old to say where it came from. Open the link from chat in a current browser.")})
	return true
}
