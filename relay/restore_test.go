package relay_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

func TestACrashAtAnyMomentOfABurstLosesNothing(t *testing.T) {
	t.Parallel()
	for _, moment := range []time.Duration{0, 500 * time.Millisecond, 1100 * time.Millisecond, 3 * time.Second} {
		t.Run(fmt.Sprint("after ", moment), func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				all := w.burst(150)
				sleep(moment)
				w.crash(10 * time.Second)
				sleep(20 * time.Second)
				for _, e := range all {
					if receipt, err := w.submit(e.payload); receipt != relay.ReceiptPosted {
						w.Fatalf("a repeat got %q, %v", receipt, err)
					}
				}
				w.showsEachOnce(w.chat, all)
				for _, e := range all {
					w.answerAtGate(e, approval.Deny)
				}
				w.crash(time.Minute)
				sleep(time.Minute)
				w.showsEachOnce(w.chat, nil)
			})
		})
	}
}

func TestWhatFellDueWhileDownIsCaughtUp(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.crash(7 * time.Minute)
		sleep(2 * time.Second)
		w.messages(2)
		w.crash(time.Hour)
		w.shows(w.messages(2)[0], 0, "The link expired")
	})
}

func TestDiscordsNonceKeepsALostPostFromDoubling(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onDiscord}}, func(w *world) {
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 5 * time.Second}))
		all := w.burst(10)
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{LoseResponse: true}))
		sleep(7 * time.Second)
		w.crash(time.Second)
		w.chat.SetFault(nil)
		sleep(20 * time.Second)
		w.showsEachOnce(w.chat, all)
	})
}

func TestARetriedPostIsEditedIfItsRequestsChangedMeanwhile(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onDiscord}}, func(w *world) {
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{RetryAfter: 5 * time.Second}))
		first := w.raised(deletion, http.StatusAccepted)
		all := w.burst(5)
		w.chat.SetFault(func(call chatfake.Call) chatfake.Fault { return chatfake.Fault{LoseResponse: call.N > 2} })
		sleep(6 * time.Second)
		w.answerAtGate(all[0], approval.Approve)
		sleep(10 * time.Second)
		w.chat.SetFault(nil)
		sleep(20 * time.Second)
		w.showsEachOnce(w.chat, append(all[1:], first))
	})
}

func TestARequestThatWasNeverAcknowledgedIsNotPostedLater(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		go func() { _, _ = w.submit(payloadFor("a", time.Hour)) }()
		sleep(time.Second)
		w.chat.SetFault(nil)
		w.crash(10 * time.Second)
		sleep(time.Minute)
		w.messages(0)
		w.isIn("a", approval.Undelivered)
	})
}

func TestACardThatLandedWhileTheStoreFailedIsNotForgotten(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		e := w.raised(deletion, http.StatusAccepted)
		w.chat.SetFault(func(chatfake.Call) chatfake.Fault {
			w.store.failing.Store(true)
			return chatfake.Fault{}
		})
		<-w.relay().Done()
		w.chat.SetFault(nil)
		w.stop()
		w.start(w.outbox)
		sleep(time.Second)
		w.answerAtGate(e, approval.Approve)
		sleep(10 * time.Second)
		w.shows(w.messages(2)[1], 0, "No longer waiting")
	})
}

func TestARequestForARemovedPlatformEndsAsUndelivered(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		e := w.raised(deletion, http.StatusAccepted)
		w.chats = nil
		w.crash(0)
		sleep(time.Hour)
		w.contains(w.stored(e.ID).Cause, "no longer configured")
	})
}

func TestNothingStaysOnceEveryCardIsTrue(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onSlack, onDiscord}}, func(w *world) {
		w.burst(60)
		sleep(time.Hour)
		if left := must(w.session.Load(w.Context(), time.Now())); len(left.Requests)+len(left.Postings) > 0 {
			w.Errorf("a start would still load %d requests and %d postings", len(left.Requests), len(left.Postings))
		}
	})
}

// restoredStore says that what it loads is a restored backup.
type restoredStore struct{ journal.Store }

func (s restoredStore) Load(ctx context.Context, now time.Time) (journal.Snapshot, error) {
	snapshot, err := s.Store.Load(ctx, now)
	snapshot.Restored = true
	return snapshot, err
}

func (w *world) restore() {
	w.wrapStore = func(s journal.Store) journal.Store { return restoredStore{s} }
	w.crash(0)
	w.wrapStore = nil
}

func TestWhatWasOpenInARestoredBackupHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		w.press(w.pending(calling("build")).ID, ana, granting(approval.SpanHour), nil)
		sleep(time.Minute)
		answered := w.pending(calling("deploy"))
		sleep(time.Minute)
		w.asked(question("q", "run", "a.example.com", "/x"))
		sleep(time.Minute)
		w.restore()
		w.intercept(http.MethodGet, answering(http.StatusNotFound)) // it was approved after the backup was made
		w.crash(0)
		sleep(time.Minute)

		for i, id := range []string{answered.ID, "q"} {
			w.shows(w.messages(3)[i+1], 0, "Outcome unknown", "may have been approved")
			w.contains(w.stored(id).Cause, "outcome unknown")
		}
		w.standing(ana, 0)
		w.contains(strings.Join(w.details(approval.EventGrantEnded), "\n"), "restored from a backup")
		if restores := len(w.details(approval.EventRestored)); restores != 1 {
			w.Errorf("the log has %d restores", restores)
		}
	})
}

func TestAnApprovalInARestoredBackupIsNotSentAgain(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("build"))
		w.intercept(http.MethodPost, answering(http.StatusBadGateway))
		w.press(e.ID, ana, approving, nil)
		w.atGate.Store(nil)
		w.restore()
		sleep(time.Minute)
		w.isIn(e.ID, approval.Open)
		w.press(e.ID, ben, relay.Ballot{Outcome: approval.Deny}, nil)
		w.heard(e, approval.Deny, ben.Email)
		sleep(time.Minute)
		w.shows(w.only(), 0, "Denied")
	})
}

func TestARefusalInARestoredBackupIsNeverSaidToBeNotTaken(t *testing.T) {
	t.Parallel()
	refusing := relay.Ballot{Outcome: approval.Deny}
	for name, pend := range map[string]func(w *world) (id string){
		"Gate": func(w *world) string {
			e := w.pending(calling("build"))
			w.intercept(http.MethodPost, answering(http.StatusUnauthorized))
			w.press(e.ID, ana, refusing, nil)
			gone := answering(http.StatusNotFound) // it took the refusal after the backup was made
			w.atGate.Store(&gone)
			return e.ID
		},
		"wardcell": func(w *world) string {
			w.asked(question("q", "run", "a.example.com", "/x"))
			w.crash(time.Second) // no poll comes after this
			w.press("q", ana, refusing, nil)
			return "q"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := withTeams
			s.approvers = []string{ana.Email}
			inWorld(t, s, func(w *world) {
				id := pend(w)
				failures := len(w.details(approval.EventFailed))
				w.restore()
				sleep(5 * time.Minute)
				w.shows(w.only(), 0, "Outcome unknown", "Denial sent", "result unknown")
				said := slices.Concat(w.details(approval.EventFailed)[failures:], w.details(approval.EventDecided), []string{w.only().Text, w.stored(id).Cause})
				if text := strings.Join(said, "\n"); strings.Contains(text, "never") || strings.Contains(text, "not take") {
					w.Error(text)
				}
			})
		})
	}
}

func TestARefusalThatWaitedBehindAnApprovalOutlivesARestore(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e, engine := w.pending(calling("build")), w.relay()
		w.hangApprovals(false)
		for _, b := range []relay.Ballot{{Visit: relay.Visit{ID: e.ID, Person: ana}, Outcome: approval.Approve}, {Visit: relay.Visit{ID: e.ID, Person: ben}, Outcome: approval.Deny}} {
			go func() { _, _ = engine.Decide(w.Context(), b) }()
			sleep(time.Millisecond)
		}
		w.restore()
		w.heard(e, approval.Deny, ben.Email)
	})
}

// formerVotes loads votes as format 2 stored them.
type formerVotes struct{ journal.Store }

func (s formerVotes) Load(ctx context.Context, now time.Time) (journal.Snapshot, error) {
	snapshot, err := s.Store.Load(ctx, now)
	snapshot.Requests[0].Votes[0].Groups = nil
	return snapshot, err
}

func TestAGroupMembersVoteFromBeforeAnUpgradeStillCounts(t *testing.T) {
	t.Parallel()
	inWorld(t, withPolicy(approvedBy(`approvers: [ana@example.com, "group:dba"], quorum: 2`)), func(w *world) {
		e := w.pending(calling("build"))
		w.press(e.ID, ben, approving, nil)
		w.wrapStore = func(s journal.Store) journal.Store { return formerVotes{s} }
		w.crash(0)
		w.press(e.ID, ana, approving, nil)
		w.heard(e, approval.Approve, ben.Email+", "+ana.Email)
	})
}

// heapWatcher notes the most memory in use while the recently closed requests are read.
type heapWatcher struct {
	journal.Store
	peak *uint64
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (s heapWatcher) RecentlyClosed(ctx context.Context, now time.Time) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		s.Store.RecentlyClosed(ctx, now)(yield)
		*s.peak = liveHeap()
	}
}

// It is not parallel, since it measures the whole process.
func TestAStartKeepsNoTextOfClosedRequests(t *testing.T) {
	const requests, size = 200, 100_000
	inWorld(t, setup{noWatch: true, policy: "rules: [{name: no, match: {agent: '*'}, decide: deny}]"}, func(w *world) {
		for i := range requests {
			ticket := deletion
			ticket.Preview = strings.Repeat("a ", size/2) + strconv.Itoa(i)
			w.raise(ticket)
		}
		sleep(2 * time.Minute)
		var peak uint64
		before := liveHeap()
		w.wrapStore = func(s journal.Store) journal.Store { return heapWatcher{s, &peak} }
		w.crash(0)
		if grown := int64(peak) - int64(before); peak == 0 || grown > requests*size/4 {
			w.Errorf("the start took %d bytes more than serving did", grown)
		}
	})
}
