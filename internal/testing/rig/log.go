package rig

import (
	"strings"
	"sync"
)

// Log keeps what a logger writes, for a test that reads it meanwhile.
// The zero value is ready to use.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// Write adds to the log, and never fails.
func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

// String is everything written so far.
func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
