package faults_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/httpx"
	"gaterelay/internal/testing/pgtest"
)

const (
	// refusalLimit is under the server's own 10 s for a request, so a refusal that
	// meets it proves that httpbody's deadline has passed every ResponseWriter wrapper.
	refusalLimit = 9 * time.Second
	// memoryLimit is well under the 512 MiB that the stalled large bodies alone would take,
	// and leaves room for a garbage collector that a busy machine holds up.
	memoryLimit = 384 << 20
)

// nuisance is a kind of caller. It sends its text, and then stalls.
type nuisance struct {
	name    string
	callers int
	text    string
	want    []int // 0 for a connection that is just closed
}

func nuisances() []nuisance {
	head := func(path, header string, length int) string {
		return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: relay\r\nContent-Type: application/x-www-form-urlencoded\r\n%s\r\nContent-Length: %d\r\n\r\n",
			path, header, length)
	}
	var (
		nothing   = "Accept: */*"
		wrongHMAC = gatesim.DefaultSecretHeader + ": sha256=" + strings.Repeat("0", 64)
		secret    = gatesim.DefaultSecretHeader + ": " + gateSecret
	)
	return []nuisance{
		{"silent", 100, "", []int{0}},
		{"stalled in the header", 100, "POST /gate HTTP/1.1\r\nHost: relay\r\n", []int{0}},
		{"oversized header", 20, head("/gate", "X-Filler: "+strings.Repeat("a", 64<<10), 0), []int{431}},
		{"no secret", 300, head("/gate", nothing, 2) + "{}", []int{401}},
		{"wrong HMAC", 300, head("/gate", wrongHMAC, 2) + "{}", []int{401}},
		{"no plugin secret", 100, head("/wardcell/ask", nothing, 2) + "{}", []int{401}},
		{"oversized body", 50, head("/gate", wrongHMAC, 1<<30), []int{413}},
		{"stalled in a small body", 100, head("/gate", wrongHMAC, 100) + "{", []int{408}},
		{"stalled with the secret", 10, head("/gate", secret, 100) + "{", []int{408}},
		{"stalled in a form", 50, head("/review/1", nothing, 100) + "token=", []int{408}},
		{"stalled in a large body", 512, head("/gate", wrongHMAC, httpx.MaxBody) + strings.Repeat(" ", httpx.MaxBody-1), []int{408, 503}},
	}
}

// pester returns the status that one caller gets, or -1 if it is kept waiting.
func pester(address string, text []byte) int {
	head := min(len(text), 64<<10+512)
	conn := connect(address, text[:head])
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(refusalLimit))
	go func() { _, _ = conn.Write(text[head:]) }()
	reader := bufio.NewReader(conn)
	if _, err := reader.Peek(1); os.IsTimeout(err) {
		return -1
	}
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// connect starts again if this process was too busy to send the head promptly, which
// would turn the caller into a silent one.
func connect(address string, head []byte) net.Conn {
	for tries := 1; ; tries++ {
		began := time.Now()
		conn := must(net.Dial("tcp", address))
		_, _ = conn.Write(head)
		if time.Since(began) < 2*time.Second || tries == 5 {
			return conn
		}
		_ = conn.Close()
	}
}

// The flood takes every core, so it does not run beside the tests that time a takeover.
func TestFloodStarvesNoWebhook(t *testing.T) {
	// Each has another chain of handlers in front of the routes.
	t.Run("SQLite", func(t *testing.T) {
		w := newWorld(t, filepath.Join(t.TempDir(), "relay.db"), time.Hour)
		flood(w, w.serve())
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		w := newWorld(t, pgtest.Database(t), time.Hour)
		active, standby := w.serve(), w.serve()
		flood(w, active)
		flood(w, standby)
	})
}

func flood(w *world, target *relayProcess) {
	t, active := w.t, target.active()
	w.balancer.use(target)
	var (
		callers sync.WaitGroup
		late    []string // what was not answered in time
	)
	for _, n := range nuisances() {
		var complaint sync.Once
		text := []byte(n.text)
		for range n.callers {
			callers.Go(func() {
				switch status := pester(target.address, text); {
				case slices.Contains(n.want, status):
				case status > 0 && status != http.StatusRequestTimeout && status != http.StatusServiceUnavailable:
					complaint.Do(func() { t.Errorf("%s: got %d, want one of %v", n.name, status, n.want) })
				default:
					w.note(func() { late = append(late, fmt.Sprintf("%s: got %d, want one of %v", n.name, status, n.want)) })
				}
			})
		}
	}
	over := make(chan struct{})
	go func() { callers.Wait(); close(over) }()

	var slowest time.Duration
	for flooding := true; flooding; {
		for _, p := range []plan{{}, {HMAC: true}, {Padding: 100 << 10}, {HMAC: true, Padding: 100 << 10}} {
			p.Source, p.Fate = approval.SourceGate, barredByRule
			sentAt := time.Now()
			s := w.escalate(p)
			slowest = max(slowest, time.Since(sentAt))
			// A large body that must be read before it is verified competes with the flood's, and may need a retry.
			competes := p.Padding > 0 && (p.HMAC || !active)
			if s.Receipt == "" || s.Delivery.Attempts > 1 && !competes {
				w.note(func() { late = append(late, fmt.Sprintf("a real webhook (%+v) was held up: %+v", p, s.Delivery)) })
			}
		}
		select {
		case <-over:
			flooding = false
		case <-time.After(100 * time.Millisecond):
		}
	}

	if len(late) > 0 {
		t.Logf("%d calls were late, first %s", len(late), late[0])
		// The relay's limits are a few seconds, which proves nothing on a machine too busy to run it.
		if shareOfACore() > 0.25 {
			t.Fail()
		}
	}

	peak := peakMemory(target.PID())
	t.Logf("slowest real webhook %s, peak memory %d MiB", slowest.Round(time.Millisecond), peak>>20)
	if peak > memoryLimit {
		t.Errorf("that is over %d MiB", memoryLimit>>20)
	}
	if lines := strings.Count(target.Output(), "without proof"); lines > 10 {
		t.Errorf("the flood wrote %d warnings in the log", lines)
	}
}

func peakMemory(pid int) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))) << 10
}

// shareOfACore is how much of a core a thread that wants a whole one gets just now.
func shareOfACore() float64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_THREAD, &usage) // it fails only for a bad argument
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	began, before := time.Now(), used()
	for time.Since(began) < time.Second {
		used()
	}
	return float64(used()-before) / float64(time.Since(began))
}
