package httpx

import (
	"bytes"
	"sync"
)

// pooledBody is the room for a body that is read into a reused buffer.
type pooledBody [smallBody + bytes.MinRead]byte

var pooledBodies = sync.Pool{New: func() any { return new(pooledBody) }}

func newBodyBuffer() *bytes.Buffer { return bytes.NewBuffer(pooledBodies.Get().(*pooledBody)[:0]) }

// Recycle lets another call reuse the memory of a body that this package has read. It is
// optional, and worth it on the way from webhook to card. Nothing may refer to the body afterwards.
func Recycle(body []byte) {
	if cap(body) == len(pooledBody{}) {
		clear(body) // a busy pool keeps a buffer for good, and the body may hold a token
		pooledBodies.Put((*pooledBody)(body[:cap(body)]))
	}
}
