package relay_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/store/history"
	"gaterelay/internal/testing/chatfake"
)

func TestExpirySendsGateNothingAndClaimsNothing(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{noWatch: true}, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		sleep(30 * time.Minute)
		w.shows(w.messages(2)[0], 0, "The link expired", "does not know")
		w.isIn(e.ID, approval.Expired)
		if calls := len(w.gateCalls.of(http.MethodGet)) + len(w.gateCalls.of(http.MethodPost)); calls > 0 {
			w.Errorf("%d calls to Gate", calls)
		}
	})
}

func TestWhatProvesThatALinkHasClosed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		answers []int // the last repeats
		want    approval.State
	}{
		"three 404s after a 200":        {[]int{200, 404, 404, 404, 500}, approval.ClosedAtGate},
		"a link never seen live":        {[]int{404}, approval.Open},
		"two 404s":                      {[]int{200, 404, 404, 401}, approval.Open},
		"404s that are not in a row":    {[]int{200, 404, 404, 500, 404, 404, 500}, approval.Open},
		"404s around a busy host":       {[]int{200, 404, 404, 429, 404, 500}, approval.ClosedAtGate},
		"four 404s after a stray one":   {[]int{200, 404, 200, 404, 404, 404, 404, 500}, approval.Open},
		"five 404s after a stray one":   {[]int{200, 404, 200, 404, 404, 404, 404, 404, 500}, approval.ClosedAtGate},
		"a link that keeps coming back": {[]int{404, 200, 404, 200, 404, 200, 404}, approval.Open},
		"a busy host":                   {[]int{200, 503}, approval.Open},
		"a 401":                         {[]int{200, 401}, approval.Open},
		"a redirect":                    {[]int{200, 302}, approval.Open},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, setup{}, func(w *world) {
				var looks atomic.Int32
				w.intercept(http.MethodGet, func(rw http.ResponseWriter, _ *http.Request) {
					rw.WriteHeader(test.answers[min(int(looks.Add(1)), len(test.answers))-1])
				})
				e := w.raised(deletion, http.StatusOK)
				sleep(2 * time.Minute)
				w.isIn(e.ID, test.want)
				times := w.gateCalls.of(http.MethodGet)
				for i := 1; i < len(times); i++ {
					if gap := times[i].Sub(times[i-1]); gap < time.Second {
						w.Errorf("looks came %s apart", gap)
					}
				}
			})
		})
	}
}

func TestTheRelayBacksOffFromAGateThatDoesNotLetItIn(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.intercept(http.MethodGet, answering(http.StatusUnauthorized))
		all := w.burst(30)
		sleep(4 * time.Minute)
		if looks := len(w.gateCalls.of(http.MethodGet)); looks > 20 {
			w.Errorf("%d looks", looks)
		}
		w.contains(w.log.String(), "RELAY_GATE_AUTHORIZATION")

		w.atGate.Store(nil)
		sleep(35 * time.Second)
		w.answerAtGate(all[0], approval.Deny)
		sleep(32 * time.Second)
		w.isIn(all[0].ID, approval.ClosedAtGate)
	})
}

func TestAFailedEditIsRetried(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.answerAtGate(w.raised(deletion, http.StatusOK), approval.Approve)
		w.chat.SetFault(failing(chatfake.Edit, chatfake.Fault{Status: http.StatusBadGateway}))
		sleep(10 * time.Minute)
		w.crash(time.Minute)
		w.shows(w.only(), 1)
		w.chat.SetFault(nil)
		sleep(20 * time.Second)
		w.shows(w.only(), 0, "No longer waiting")
	})
}

func TestACardThatCannotBeEditedBlocksNoOther(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.answerAtGate(w.raised(deletion, http.StatusOK), approval.Approve)
		stuck := w.only().ID
		w.chat.SetFault(func(call chatfake.Call) chatfake.Fault {
			if call.ID == stuck {
				return chatfake.Fault{Code: "internal_error"}
			}
			return chatfake.Fault{}
		})
		sleep(2 * time.Minute)
		w.answerAtGate(w.raised(deletion, http.StatusOK), approval.Approve)
		sleep(10 * time.Second)
		w.shows(w.messages(2)[1], 0)
	})
}

// logLooks notes when each link is looked at, by its request's ID.
func (w *world) logLooks() *recorder {
	log := &recorder{}
	w.intercept(http.MethodGet, func(rw http.ResponseWriter, r *http.Request) {
		log.add(path.Base(r.URL.Path))
		w.gate.ServeHTTP(rw, r)
	})
	return log
}

// looksIn counts the relay's looks over the next while.
func (w *world) looksIn(d time.Duration) int {
	before := len(w.gateCalls.of(http.MethodGet))
	sleep(d)
	return len(w.gateCalls.of(http.MethodGet)) - before
}

func TestLooksShareOneASecondAndSeeEveryLinkEachThirty(t *testing.T) {
	t.Parallel()
	for links, perMinute := range map[int]int{1: 20, 3: 60, 10: 60, 29: 60, 60: 120, 256: 512} {
		t.Run(fmt.Sprint(links), func(t *testing.T) {
			inWorld(t, setup{}, func(w *world) {
				log := w.logLooks()
				all := w.burst(links)
				sleep(time.Minute)
				if got := w.looksIn(2*time.Minute) / 2; got < perMinute-1 || got > perMinute+perMinute/40 {
					w.Errorf("%d looks a minute, want %d", got, perMinute)
				}
				for _, e := range all {
					times := append(log.of(e.ID), time.Now())
					for i := 1; i < len(times); i++ {
						if gap := times[i].Sub(times[i-1]); gap > 30*time.Second {
							w.Fatalf("a link went unseen for %s", gap)
						}
					}
				}
				times := w.gateCalls.of(http.MethodGet)
				for i := 50; i < len(times); i++ {
					if times[i].Sub(times[i-50]) < time.Second {
						w.Fatalf("51 looks within %s", times[i].Sub(times[i-50]))
					}
				}
			})
		})
	}
}

func TestARequestClosesAsSoonAsTheBudgetAllows(t *testing.T) {
	t.Parallel()
	for links, within := range map[int]time.Duration{1: 5 * time.Second, 10: 12 * time.Second, 256: 32 * time.Second} {
		inWorld(t, setup{}, func(w *world) {
			all := w.burst(links)
			sleep(time.Minute)
			for _, e := range all[:min(links, 5)] {
				w.answerAtGate(e, approval.Approve)
				sleep(within)
				w.isIn(e.ID, approval.ClosedAtGate)
			}
			w.audited(all[0].ID, "received", "posted", "closed")
		})
	}
}

// Arrivals and closes keep changing the budget, and their own looks are charged to it.
func TestUnderSteadyTrafficEveryCloseIsNoticedIn32Seconds(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		var people sync.WaitGroup
		for i := range 450 {
			people.Go(func() {
				ticket := deletion
				ticket.Agent = fmt.Sprint("agent-", i)
				e := w.raise(ticket)
				time.Sleep(time.Duration(15+i*7%45) * time.Second)
				w.answerAtGate(e, approval.Approve)
				time.Sleep(32 * time.Second)
				if r := must(history.Request(w.Context(), w.db, e.ID)); r.State != approval.ClosedAtGate {
					w.Errorf("request %d is %s", i, r.State)
				}
			})
			time.Sleep(time.Second / 3)
		}
		people.Wait()
	})
}

// limiter is ASP.NET Core's fixed window, in front of Gate.
type limiter struct {
	permits int
	status  int

	mu   sync.Mutex
	used map[time.Time]int // by minute
}

func (w *world) limitGate(permits, status int) *limiter {
	l := &limiter{permits: permits, status: status, used: map[time.Time]int{}}
	w.intercept(http.MethodGet, func(rw http.ResponseWriter, r *http.Request) {
		if l.admit() {
			w.gate.ServeHTTP(rw, r)
		} else {
			rw.WriteHeader(l.status)
		}
	})
	return l
}

func (l *limiter) admit() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	minute := time.Now().Truncate(time.Minute)
	l.used[minute]++
	return l.used[minute] <= l.permits
}

func TestWatchingTenLinksLeavesPermitsForReviewers(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		host, open := w.limitGate(100, http.StatusServiceUnavailable), w.burst(10)
		for i := range 50 { // ten a minute are answered, each at the cost of two permits
			sleep(6 * time.Second)
			if page, press := host.admit(), host.admit(); !page || !press {
				w.Fatalf("reviewer %d was locked out", i)
			}
			w.answerAtGate(open[i], approval.Approve)
			open = append(open, w.raise(deletion))
		}
	})
}

func TestTheRelaySettlesUnderAHostsRateLimit(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		inWorld(t, setup{gate: gatesim.Config{ApprovalTimeout: time.Hour}}, func(w *world) {
			host, all := w.limitGate(100, status), w.burst(120) // which would take 240 looks a minute
			sleep(4 * time.Minute)
			lockedOut := 0
			for range 240 {
				if sleep(5 * time.Second); !host.admit() {
					lockedOut++
				}
			}
			if lockedOut > 12 {
				w.Errorf("%d of a reviewer's 240 calls were refused", lockedOut)
			}
			w.contains(w.log.String(), "watched more slowly")
			w.answerAtGate(all[119], approval.Deny)
			sleep(3 * time.Minute)
			w.isIn(all[119].ID, approval.ClosedAtGate)
		})
	}
}

func TestABusyHostGetsThePauseThatItAsksForAndThenTheFullPaceAgain(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		header func() string
		pause  time.Duration
	}{
		"seconds":  {func() string { return "90" }, 90 * time.Second},
		"a date":   {func() string { return time.Now().Add(91 * time.Second).UTC().Format(http.TimeFormat) }, 90 * time.Second},
		"for ever": {func() string { return "99999999999999999999" }, 5 * time.Minute},
		"nonsense": {func() string { return "-1" }, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, setup{}, func(w *world) {
				w.burst(10)
				sleep(20 * time.Second)
				refused := make(chan struct{})
				w.intercept(http.MethodGet, func(rw http.ResponseWriter, _ *http.Request) {
					rw.Header().Set("Retry-After", test.header())
					rw.WriteHeader(http.StatusTooManyRequests)
					close(refused)
				})
				<-refused
				w.atGate.Store(nil)
				if looks := w.looksIn(test.pause - time.Millisecond); looks > 0 {
					w.Errorf("%d looks in the pause", looks)
				}
				if looks := w.looksIn(2 * time.Second); looks == 0 {
					w.Error("no look after the pause")
				}
				sleep(2 * time.Minute)
				if looks := w.looksIn(time.Minute); looks != 60 {
					w.Errorf("%d looks a minute once the host is calm", looks)
				}
			})
		})
	}
}

func TestOneLapseOfAProxyDoesNotEndWatching(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		all := w.burst(100)
		sleep(time.Minute)
		w.intercept(http.MethodGet, answering(http.StatusNotFound))
		sleep(1500 * time.Millisecond)
		w.atGate.Store(nil)
		sleep(10 * time.Second)
		w.answerAtGate(all[0], approval.Approve)
		sleep(35 * time.Second)
		w.isIn(all[0].ID, approval.ClosedAtGate)
		if open := w.relay().Load().Open[approval.SourceGate]; open != 99 || strings.Contains(w.log.String(), "several Gates") {
			w.Errorf("%d are open, and the log says:\n%s", open, w.log.String())
		}
	})
}

func TestAnAddressThatGatesShareIsDistrustedUntilThatStops(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		flapping, elsewhere := w.raised(deletion, http.StatusOK), w.raise(deletion)
		sleep(10 * time.Second)
		var looks atomic.Int32
		var moved atomic.Bool
		w.intercept(http.MethodGet, func(rw http.ResponseWriter, r *http.Request) {
			if id := path.Base(r.URL.Path); id == flapping.ID && looks.Add(1)%2 == 0 || id == elsewhere.ID && moved.Load() {
				rw.WriteHeader(http.StatusNotFound)
			}
		})
		sleep(time.Minute)
		w.contains(w.log.String(), "several Gates share this address")
		moved.Store(true)
		sleep(12 * time.Minute)
		w.isIn(elsewhere.ID, approval.Open)

		w.intercept(http.MethodGet, answering(http.StatusNotFound))
		w.crash(0)
		sleep(9 * time.Minute)
		w.isIn(elsewhere.ID, approval.Open)
		sleep(70 * time.Second)
		w.isIn(elsewhere.ID, approval.ClosedAtGate)
	})
}

func TestALinkDecidedBeforeItsFirstLook(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		others   int
		stranger bool
		want     approval.State
	}{
		"closes where other links work":          {3, false, approval.ClosedAtGate},
		"stays where too few have been seen":     {2, false, approval.Open},
		"stays where a link was dead on arrival": {3, true, approval.Open},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, setup{}, func(w *world) {
				w.burst(test.others)
				sleep(5 * time.Second)
				if test.stranger {
					w.intercept(http.MethodGet, answering(http.StatusNotFound))
					stranger := w.raise(deletion)
					sleep(100 * time.Millisecond)
					w.answerAtGate(stranger, approval.Deny)
					defer w.isIn(stranger.ID, approval.Open)
				}
				w.intercept(http.MethodGet, answering(http.StatusServiceUnavailable))
				missed := w.raise(deletion)
				sleep(3 * time.Second)
				w.answerAtGate(missed, approval.Approve)
				w.atGate.Store(nil)
				sleep(time.Minute)
				w.isIn(missed.ID, test.want)
			})
		})
	}
}
