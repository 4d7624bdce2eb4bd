package httpbody

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// maxLargeReads bounds the memory that callers who have proved nothing can hold.
const maxLargeReads = 16

var largeReads places

// places admits every large read, and makes room by cutting the oldest short. If
// it turned newcomers away, a few stalled callers could lock out real ones.
type places struct {
	mu      sync.Mutex
	readers []*http.ResponseController // oldest first
}

func (p *places) take(reader *http.ResponseController) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.readers) == maxLargeReads {
		_ = p.readers[0].SetReadDeadline(time.Unix(1, 0))
		p.readers = slices.Delete(p.readers, 0, 1)
	}
	p.readers = append(p.readers, reader)
}

// leave reports false if the reader had lost its place.
func (p *places) leave(reader *http.ResponseController) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.readers, reader)
	if i >= 0 {
		p.readers = slices.Delete(p.readers, i, i+1)
	}
	return i >= 0
}
