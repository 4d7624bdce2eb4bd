package review_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/internal/review"
)

func TestReadForm(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for _, tc := range []struct {
		kind, body string
		status     int
		want       review.Form
	}{
		{form + "; charset=UTF-8", "token=a&outcome=deny&reason=+x%0D%0Ay%FF+", 200, review.Form{Token: "a", Outcome: approval.Deny, Reason: "x\ny\uFFFD"}},
		{form, "id=a+b&id=c&outcome=approve&grant=run", 200, review.Form{Outcome: approval.Approve, Grant: approval.SpanRun, IDs: []string{"a", "b", "c"}, Ticked: []string{"a", "b", "c"}}},
		{form, "id=ticked&press=" + url.QueryEscape("outcome=deny&id=x%2B1+y"), 200, review.Form{Outcome: approval.Deny, IDs: []string{"x+1", "y"}, Ticked: []string{"ticked"}}},
		{form, "", 200, review.Form{}},
		{form, "outcome=approve&outcome=deny", 400, review.Form{}},
		{form, "press=" + url.QueryEscape("block=1h&block=15m"), 400, review.Form{}},
		{form, "token=%zz", 400, review.Form{}},
		{form, strings.Repeat("id=a&", 2001), 400, review.Form{}},
		{form, strings.Repeat("a", 1<<20+1), 413, review.Form{}},
		{"application/json", "{}", 415, review.Form{}},
	} {
		r := httptest.NewRequest(http.MethodPost, "/?token=url&t=url&outcome=approve&id=url", strings.NewReader(tc.body))
		r.Header.Set("Content-Type", tc.kind)
		w := httptest.NewRecorder()
		got, ok := review.ReadForm(w, r)
		if !cmp.Equal(got, tc.want, cmpopts.IgnoreUnexported(got)) || w.Code != tc.status || ok != (tc.status == http.StatusOK) || !ok && !strings.Contains(w.Body.String(), "<h1>Nothing was decided") {
			t.Errorf("%.40q: got %+v, %v, status %d", tc.body, got, ok, w.Code)
		}
	}
}

func TestAStalledFormAndStrayAddressesGetPages(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		stall := func(r *http.Request) { r.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)) }
		w.call(ana, "/review/", new("x"), stall).says(408, "Nothing was decided", "Reload this page")
		w.open(ana, "/").says(200, "Open your inbox")
		w.open(ana, "/review/a/b").says(404, "not available")
		if to := w.open(ana, "/review").Header().Get("Location"); to != "review/" {
			t.Errorf("/review leads to %q", to)
		}
	})
}

func TestAStandbyThatGetsNoAnswerHandsTheTextBack(t *testing.T) {
	var match mux.RouteMatch
	mount(nil, publicURL, nil).(*mux.Router).Match(httptest.NewRequest(http.MethodPost, "/review/a", nil), &match)
	lost := page{ResponseRecorder: httptest.NewRecorder(), w: &world{TB: t}}
	match.Handler.(httpx.Route).Unavailable(lost, []byte("token=hush&outcome=deny&reason=not+today"), http.StatusBadGateway, "no answer")
	lost.says(502, "may or may not have counted", "not today").lacks("hush")
}

func TestOnlyAPostWithTheTokenInItsBodyDecides(t *testing.T) {
	e := newEngine(publicURL+"/", "a/b c+%@é")
	h := mount(e, publicURL, nil)
	if w := call(h, e.link+"&outcome=approve&token="+e.token, ""); w.Code != http.StatusOK {
		t.Fatalf("the link gives %d", w.Code)
	}
	if w := call(h, e.link+"&token="+e.token, "outcome=approve"); w.Code != http.StatusNotFound {
		t.Errorf("a token in the URL gives %d", w.Code)
	}
	call(h, e.link, "outcome=deny&token="+e.token)
	if diff := cmp.Diff([]string{"deny"}, e.cast()); diff != "" {
		t.Errorf("want one ballot that names nobody:\n%s", diff)
	}
}

func TestForgedPostsAreRefused(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(deletion)
		for _, change := range []func(*http.Request){
			func(r *http.Request) { r.RemoteAddr = "192.0.2.2:1" },
			func(r *http.Request) { r.Header.Add("X-Email", ben) },
			func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
			func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") },
			func(r *http.Request) { r.Header.Set("Origin", "null") },
		} {
			w.call(ana, "/review/"+r.id, new("outcome=approve"), change).says(403, "Nothing was decided")
			w.call(ana, "/review/", new("outcome=approve&id="+r.id), change).says(403, "Nothing was decided")
		}
		w.open(ana, "/review/?outcome=approve&id="+r.id).says(200)
		w.waiting(1)
	})
}

func TestNothingTypedIsLost(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r, limit := w.raise(deletion), strings.Repeat("é", 500)
		pasted := strings.Repeat(limit, 40)
		w.post(ana, r, "outcome=deny&reason="+url.QueryEscape(limit+"!")).says(400, limit+"!", "501 characters")
		w.post(ana, r, "outcome=deny&reason="+url.QueryEscape(pasted)).says(400, pasted)
		if again := w.postToInbox(ana, "outcome=deny&id="+r.id+"&reason="+url.QueryEscape(pasted)).says(400, pasted); !strings.Contains(again.html(), " checked>") {
			t.Error("the ticks are lost")
		}
		w.postToInbox(ana, "outcome=deny&reason=no+ticks").says(400, "No row was ticked", "no ticks")
		w.post(ana, r, "outcome=deny&outcome=deny&reason=two+outcomes").says(400, "two outcomes")
		w.post(eve, r, "outcome=deny&reason=not+mine").says(403, "not mine")
		w.postToInbox(eve, "outcome=deny&id="+r.id+"&reason=not+mine").says(403, "not mine")
		w.post("", r, "outcome=deny&reason=session+ended").says(403, "session ended")
		w.waiting(1)

		w.post(ana, r, "outcome=deny&reason="+url.QueryEscape(limit)).says(200, "Reason or note"+limit).lacks("What you typed")
		w.post(ben, r, "outcome=deny&reason=me+too").says(200, "already been decided as you chose", "was not passed on", "What you typedme too")
		w.post(ben, r, "outcome=approve&reason=too+late").says(410, "What you typedtoo late")
		w.post(ben, r, "outcome=approve&reason="+url.QueryEscape(pasted)).says(410, pasted)
		w.postToInbox(ben, "outcome=approve&id="+r.id+"&reason=too+late").says(409, "What you typedtoo late")
	})
}
