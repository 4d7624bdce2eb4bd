package plugin

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"gaterelay/internal/wardcell"
)

// The error codes of JSON-RPC 2.0.
const (
	codeParse    = -32700
	codeInvalid  = -32600
	codeNoMethod = -32601
)

// line is one line of stdin, or the start of one that is too long.
type line struct {
	text    []byte
	tooLong bool
}

// eachLine handles stdin's lines in order, and returns why it stopped.
func eachLine(ctx context.Context, stdin io.Reader, handle func(line)) error {
	reader := bufio.NewReaderSize(stdin, wardcell.MaxMessage)
	for {
		text, err := reader.ReadSlice('\n')
		l := line{text: bytes.Clone(bytes.TrimSpace(text))}
		for errors.Is(err, bufio.ErrBufferFull) {
			l.tooLong = true
			_, err = reader.ReadSlice('\n')
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if len(l.text) > 0 || l.tooLong {
			handle(l)
		}
		if err != nil {
			return fmt.Errorf("read stdin: %w", err)
		}
	}
}

// call is a message from wardcell. ID keeps the very bytes that were sent, and is
// nil where no reply is due.
type call struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

func (c call) hasUsableID() bool {
	return len(c.ID) > 0 && bytes.ContainsAny(c.ID[:1], `"-0123456789`)
}

// replyID is the id for an error response, which is null if the call has none.
func (c call) replyID() json.RawMessage {
	if c.hasUsableID() {
		return c.ID
	}
	return json.RawMessage("null")
}

// parse reads a line as a JSON-RPC message, or returns the error to reply with.
func parse(l line) (call, *rpcError) {
	if l.tooLong {
		return call{ID: leadingID(l.text)}, &rpcError{codeInvalid, fmt.Sprintf("the line is over the limit of %d KiB", wardcell.MaxMessage>>10)}
	}
	var c call
	err := json.Unmarshal(l.text, &c)
	switch {
	case errors.As(err, new(*json.SyntaxError)):
		return call{}, &rpcError{codeParse, "the line is not JSON"}
	case err == nil && c.Method == "" && (c.Result != nil || c.Error != nil):
		return call{}, nil
	case err != nil || c.Method == "":
		return c, &rpcError{codeInvalid, "a request is one JSON object that names a method"}
	case c.ID != nil && !c.hasUsableID():
		return c, &rpcError{codeInvalid, "the id must be a string or a number"}
	}
	return c, nil
}

// leadingID finds the id in the start of a message. Without it, wardcell would wait
// for ever on a question whose path made the line too long.
func leadingID(start []byte) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(start))
	open, _ := decoder.Token()
	if open != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		if key == "id" {
			return value
		}
	}
}

// message is a response or a notification to wardcell.
type message struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  *wardcell.Pending `json:"params,omitempty"`
	Result  any               `json:"result,omitempty"` // a wardcell.Handshake or wardcell.Answer
	Error   *rpcError         `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// output writes whole lines to stdout, one at a time.
type output struct {
	lock    chan struct{} // a mutex, held across a write; as a channel, so that synctest sees who waits
	encoder *json.Encoder
	failed  func(error) // told of each write that fails
}

func newOutput(stdout io.Writer, failed func(error)) *output {
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false) // which would rewrite ids
	return &output{lock: make(chan struct{}, 1), encoder: encoder, failed: failed}
}

func (o *output) write(m message) { o.writeAfter(func() {}, m) }

// writeAfter takes the lock, calls first, and then writes the message.
func (o *output) writeAfter(first func(), m message) {
	m.Version = "2.0"
	o.lock <- struct{}{}
	defer func() { <-o.lock }()
	first()
	if err := o.encoder.Encode(m); err != nil {
		o.failed(fmt.Errorf("write stdout: %w", err))
	}
}
