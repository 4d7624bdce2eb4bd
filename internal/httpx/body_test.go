package httpx_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/internal/httpx"
)

// pipes is a listener in memory, so that a real server runs on synctest's clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// serve answers with the body's length, after waiting for as long as the path says.
func serve(t *testing.T) pipes {
	listener := make(pipes)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := httpx.ReadUnverifiedBody(w, r, httpx.WriteProblem)
		if !ok {
			return
		}
		wait, _ := time.ParseDuration(r.URL.Path[1:])
		select {
		case <-time.After(wait):
			fmt.Fprint(w, len(body))
		case <-r.Context().Done():
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Second) // net/http lingers before it closes a connection with unread input
	})
	return listener
}

type answer struct {
	status int
	body   string
	after  time.Duration
}

// send returns once the server has read all that it will, for now.
func (p pipes) send(path, framing, body string) <-chan answer {
	client, server := net.Pipe()
	p <- server
	go fmt.Fprintf(client, "POST %s HTTP/1.1\r\nHost: relay\r\n%s\r\n\r\n%s", path, framing, body)
	answered, start := make(chan answer, 1), time.Now()
	go func() {
		defer client.Close()
		response, err := http.ReadResponse(bufio.NewReader(client), nil)
		if err != nil {
			answered <- answer{body: err.Error()}
			return
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		answered <- answer{response.StatusCode, string(text), time.Since(start)}
	}()
	synctest.Wait()
	return answered
}

func expect(t *testing.T, answered <-chan answer, want answer) {
	t.Helper()
	if got := <-answered; got.status != want.status || got.after != want.after || !strings.Contains(got.body, want.body) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func length(n int) string { return fmt.Sprint("Content-Length: ", n) }

func TestRead(t *testing.T) {
	const chunked = "Transfer-Encoding: chunked"
	full := strings.Repeat("x", httpx.MaxBody)
	for name, c := range map[string]struct {
		path, framing, body string
		want                answer
	}{
		"empty":                  {"/", length(0), "", answer{200, "0", 0}},
		"at the limit":           {"/", length(len(full)), full, answer{200, "1048576", 0}},
		"declared too large":     {"/", length(len(full) + 1), "", answer{413, "1024 KiB", 0}},
		"found too large":        {"/", chunked, fmt.Sprintf("%x\r\n%sx\r\n0\r\n\r\n", len(full)+1, full), answer{413, "1024 KiB", 0}},
		"bad chunk":              {"/", chunked, "zz\r\nx\r\n0\r\n\r\n", answer{400, "chunked encoding", 0}},
		"stalled":                {"/", length(10), "x", answer{408, "within 3s", 3 * time.Second}},
		"a long poll after that": {"/25s", length(1), "x", answer{200, "1", 25 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { expect(t, serve(t).send(c.path, c.framing, c.body), c.want) })
		})
	}
}

func TestStalledLargeBodiesGiveWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, stalls = 16, 20
		server, large := serve(t), strings.Repeat("x", 100<<10)
		var stalled []<-chan answer
		for range stalls {
			stalled = append(stalled, server.send("/", length(len(large)+1), large))
		}
		expect(t, server.send("/", length(1), "x"), answer{200, "1", 0})
		expect(t, server.send("/", length(len(large)), large), answer{200, "102400", 0})
		for i, answered := range stalled {
			if i <= stalls-limit {
				expect(t, answered, answer{503, "too many", 0})
			} else {
				expect(t, answered, answer{408, "within", 3 * time.Second})
			}
		}
	})
}
