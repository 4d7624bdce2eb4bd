package store_test

import (
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/store"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/relay/journal"
)

// leadSoon tries as a standby does, until it leads.
func leadSoon(t *testing.T, db *store.DB) active {
	t.Helper()
	for giveUp := time.After(await.Limit); ; {
		session, err := db.Lead(t.Context(), "http://b.example.com")
		if err == nil {
			t.Cleanup(session.Close)
			return active{session, t, db}
		}
		select {
		case <-giveUp:
			t.Fatal(err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func TestConcurrentStartsElectOne(t *testing.T) {
	t.Parallel()
	dsn := postgresDSN(t)
	var starts sync.WaitGroup
	results := make([]error, 6)
	for i := range results {
		starts.Go(func() {
			db, err := store.Open(t.Context(), dsn, sealKey)
			results[i] = err
			if err != nil {
				return
			}
			t.Cleanup(func() { _ = db.Close() })
			session, err := db.Lead(t.Context(), "")
			results[i] = err
			if err == nil {
				t.Cleanup(session.Close)
			}
		})
	}
	starts.Wait()
	leaders := 0
	for _, err := range results {
		if !errors.Is(err, store.ErrStandby) {
			check(t, err)
			leaders++
		}
	}
	equal(t, leaders, 1)
}

func TestSchemasHaveTheirOwnLeaders(t *testing.T) {
	t.Parallel()
	dsn := postgresDSN(t)
	execute(t, dsn, `CREATE SCHEMA staging`)
	lead(t, dsn, sealKey).commit(journal.Batch{Added: []approval.Request{request(1)}})
	equal(t, lead(t, dsn+"&search_path=staging", sealKey).load(epoch).LastSeq, 0)
}

func TestOutageEndsTheSessionAndLosesNothing(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	a := lead(t, server.Database(t), sealKey)
	a.commit(journal.Batch{Added: []approval.Request{request(1)}})

	server.Stop()
	await.Receive(t, "the end of the session", a.Lost())
	if _, err := a.db.Leader(t.Context()); err == nil {
		t.Error("a stopped server named a leader")
	}
	check(t, server.Start())
	if a.Commit(t.Context(), &journal.Batch{}) == nil {
		t.Error("the old session came back")
	}
	equal(t, leadSoon(t, a.db).load(epoch).Requests, []approval.Request{request(1)})
}

// partition is a TCP proxy that passes nothing on while it is locked.
type partition struct{ sync.RWMutex }

func (p *partition) pipe(to, from net.Conn) {
	_, _ = io.Copy(gatedWriter{p, to}, from)
	p.RLock()
	defer p.RUnlock()
	_ = to.Close()
}

type gatedWriter struct {
	gate *partition
	to   io.Writer
}

func (w gatedWriter) Write(b []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.to.Write(b)
}

func (p *partition) before(t *testing.T, dsn string) string {
	u, err := url.Parse(dsn)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func(address string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", address); err == nil {
				go p.pipe(server, client)
				go p.pipe(client, server)
			}
		}
	}(u.Host)
	u.Host = listener.Addr().String()
	return u.String()
}

func TestOnlyASilentLeaderIsDeposed(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the limit on silence")
	}
	t.Parallel()
	idleDSN, dsn, network := postgresDSN(t), postgresDSN(t), &partition{}
	idle := lead(t, idleDSN, sealKey)
	cutOff := lead(t, network.before(t, dsn), sealKey)
	cutOff.commit(journal.Batch{Added: []approval.Request{request(1)}})

	network.Lock()
	heal := sync.OnceFunc(network.Unlock)
	defer heal()
	if cutOff.Commit(t.Context(), &journal.Batch{Added: []approval.Request{request(2)}}) == nil {
		t.Fatal("committed through a partition")
	}
	await.Receive(t, "the end of the session", cutOff.Lost())
	successor := leadSoon(t, open(t, dsn, sealKey))
	heal()
	if cutOff.Commit(t.Context(), &journal.Batch{Added: []approval.Request{request(3)}}) == nil {
		t.Error("a deposed relay committed")
	}
	equal(t, seqs(successor.load(epoch).Requests), []int64{1})

	// The other leader has had nothing to write for even longer.
	_, err := open(t, idleDSN, sealKey).Lead(t.Context(), "")
	wantError(t, err, store.ErrStandby)
	idle.commit(journal.Batch{})
}

func TestErrorsHideThePassword(t *testing.T) {
	t.Parallel()
	u, err := url.Parse(postgresDSN(t))
	check(t, err)
	const password = "hunter" + "two"
	for _, dsn := range []string{
		"postgres://relay:" + password + "@" + u.Host + u.Path,
		"PostgreSQL://relay@" + u.Host + u.Path + "?password=" + password,
		"postgres://relay:" + password + "@" + u.Host + "x" + u.Path,
		"postgres://relay:%zz" + password + "@" + u.Host,
		"postgres://relay:" + password + "@" + u.Host + "?sslmode=sometimes",
		"postgres://" + u.Host + "/" + password + "@" + u.Host,
	} {
		_, err := store.Open(t.Context(), dsn, sealKey)
		if err == nil || strings.Contains(err.Error(), password) || !strings.Contains(err.Error(), "RELAY_DATABASE") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

// The trigger makes the commit outlast the time that the server has for a small one.
func TestALargeCommitIsGivenTimeForEachOfItsRows(t *testing.T) {
	t.Parallel()
	dsn := postgresDSN(t)
	a := lead(t, dsn, sealKey)
	execute(t, dsn, `CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(4.5); RETURN NEW; END';
		CREATE TRIGGER dawdle BEFORE INSERT ON relay_requests FOR EACH ROW WHEN (NEW.seq = 1) EXECUTE FUNCTION dawdle()`)
	const requests = 8000
	a.commit(*arrivals(1, requests, 1))
	equal(t, count(t, dsn, "relay_requests"), requests)
}
