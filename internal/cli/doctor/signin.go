package doctor

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/review"
	"gaterelay/internal/review/signin"
	"gaterelay/internal/safetext"
	"gaterelay/internal/server"
	"gaterelay/internal/wording"
)

// checkSignIn tries what can be tried without a person. With a terminal to read from, it
// goes on to one real sign-in.
func (d *doctor) checkSignIn(ctx context.Context, rules *policy.Policy, terminal io.Reader) {
	if rules == nil {
		d.skip("sign-in", "not tried, since it depends on the policy")
		return
	}
	method, err := server.NewSignIn(d.cfg, d.clients.HTTP, rand.Text()+rand.Text(), rules)
	if err != nil {
		d.report("sign-in", "", err)
		return
	}
	switch method := method.(type) {
	case *signin.Flow:
		checking, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		d.report("sign-in", "the provider knows this client; its redirect URI must be "+method.RedirectURI(), method.Check(checking))
		if signin.AnyoneCanJoin(d.cfg.OIDCIssuer) {
			d.skip("sign-in", "anyone can get an account at this provider, so only a route's approvers keep strangers out")
		}
		if terminal == nil {
			d.skip("sign-in", "whether an approver will be recognised is not known yet; try one with `relay doctor --sign-in`")
		} else {
			d.trySignIn(ctx, method, rules, terminal)
		}
	case *signin.Proxy:
		if terminal == nil {
			d.skip("sign-in", "by the header "+d.cfg.IdentityHeader+"; try the proxy with `relay doctor --sign-in`")
		} else {
			d.tryProxy(ctx, method, rules)
		}
	default:
		if terminal == nil {
			d.skip("sign-in", "none at the relay")
		} else {
			d.fail("sign-in", "none is set up", "run `relay setup slack --sign-in` or `relay setup discord --sign-in`, or set RELAY_OIDC_ISSUER")
		}
	}
}

// trySignIn gets the provider's callback by listening in the relay's place if it can,
// and otherwise from the operator, who copies it out of the browser.
func (d *doctor) trySignIn(ctx context.Context, flow *signin.Flow, rules *policy.Policy, terminal io.Reader) {
	trial, err := flow.NewTrial(ctx)
	if err != nil {
		return // Check has reported it
	}
	callbacks := make(chan url.Values, 1)
	_, stop, listenErr := d.standIn(signInPage(func(r *http.Request) bool {
		return r.URL.Path == signin.CallbackPath && trial.Expects(r.URL.Query()) && offer(callbacks, r.URL.Query())
	}))
	then := "Then paste here the whole address of the page that you end on, even if it shows an error."
	if listenErr == nil {
		defer stop()
		then = "If you end on an error page, paste its whole address here."
	}
	fmt.Fprintf(d.out, "\nOpen this in a browser, and sign in as an approver:\n\n%s\n\n%s\n\n", trial.URL, then)

	finish := func(callback url.Values) {
		visitor, said, err := trial.Finish(ctx, callback)
		for _, claim := range said {
			d.skip(claim.Source, safetext.Flat(claim.Name+": "+claim.Value))
		}
		d.reportVisitor(visitor, err, rules)
	}
	for typed := readLines(terminal); ; {
		select {
		case callback := <-callbacks:
			finish(callback)
			return
		case line, more := <-typed:
			switch pasted, err := url.Parse(strings.Trim(line, " \t\r\"'<>")); {
			case !more && listenErr != nil:
				d.fail("sign-in", "no address was pasted", "run this in a terminal, or stop the relay so that the doctor can listen in its place")
				return
			case !more:
				typed = nil
			case err == nil && trial.Expects(pasted.Query()):
				finish(pasted.Query())
				return
			case line != "":
				fmt.Fprintf(d.out, "That is not the end of this sign-in. The address starts with %s?\n", flow.RedirectURI())
			}
		case <-ctx.Done():
			d.fail("sign-in", "nobody signed in", "check that the provider has the redirect URI "+flow.RedirectURI())
			return
		}
	}
}

func (d *doctor) tryProxy(ctx context.Context, proxy *signin.Proxy, rules *policy.Policy) {
	visits := make(chan *http.Request, 1)
	_, stop, err := d.standIn(signInPage(func(r *http.Request) bool {
		return strings.HasPrefix(r.URL.Path, "/review/") && offer(visits, r.Clone(ctx))
	}))
	if err != nil {
		d.fail("sign-in", err.Error(), stopTheRelay)
		return
	}
	defer stop()
	fmt.Fprintf(d.out, "\nOpen this in a browser, and sign in as an approver:\n\n%s/review/\n\n", d.cfg.PublicURL)
	select {
	case r := <-visits:
		header := d.cfg.IdentityHeader
		d.skip("proxy", safetext.Flat(header+": "+strings.Join(r.Header.Values(header), ", ")))
		visitor, err := proxy.Identify(r)
		d.reportVisitor(visitor, err, rules)
	case <-ctx.Done():
		d.fail("sign-in", "nobody came", "check that RELAY_PUBLIC_URL leads through the proxy to RELAY_LISTEN")
	}
}

// signInPage shows a page to every visit, and tells the one that take accepts that it is done.
func signInPage(take func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, text := http.StatusServiceUnavailable, "relay doctor is standing in for the relay, and waits for one sign-in."
		if take(r) {
			status, text = http.StatusOK, "relay doctor has this sign-in, and prints the result there. You can close this page."
		}
		review.WriteResult(w, status, review.Result{Notice: review.Notice{Tone: review.Neutral, Title: "Back to the terminal", Text: text}})
	}
}

// reportVisitor says who signed in, and what each route would let them do.
func (d *doctor) reportVisitor(v signin.Visitor, err error, rules *policy.Policy) {
	d.report("person", "recorded as "+v.Name(), err)
	if err != nil {
		return
	}
	if len(v.ChatGroups) > 0 {
		d.pass("person", safetext.Flat("in "+strings.Join(v.ChatGroups, ", ")))
	}
	for _, caveat := range v.Caveats {
		d.skip("person", caveat.Text()+" Fix: "+caveat.Fix())
	}
	refused, allowed := false, false
	for _, route := range rules.Routes() {
		switch name := safetext.Flat(route.Name); {
		case len(route.Approvers) == 0:
			d.skip("route", name+": it names nobody, so signing in gives no power beyond the link")
		case route.Names(v.Person):
			allowed = true
			d.pass("route", name+": may decide"+withOthers(route))
		default:
			refused = true
			d.skip("route", name+": may not decide; its approvers are "+safetext.Flat(strings.Join(route.Approvers, ", ")))
		}
	}
	if refused && !allowed {
		d.fail("person", "not an approver of any route", "compare what the provider said with the approvers, which must be spelled the same")
	}
}

func withOthers(route *approval.Route) string {
	if route.Quorum < 2 {
		return ""
	}
	return ", with " + wording.Count(route.Quorum-1, "other approver")
}

// offer sends a value if the channel has room, and reports whether it had.
func offer[T any](to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	default:
		return false
	}
}

// readLines closes its channel at the end of the input. A read from a terminal cannot be
// cancelled, so its goroutine may last until the command exits.
func readLines(input io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}
