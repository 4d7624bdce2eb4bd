package store

import (
	"encoding/binary"
	"errors"
	"time"
)

var errDamaged = errors.New("a stored record is damaged: restore the database from a backup")

// codec writes or reads a record: varints and length-prefixed bytes, in the order
// that a layout in format.go visits them. One layout serves both directions, so
// they cannot disagree. Unlike JSON it keeps every byte of a string.
type codec struct {
	buf     []byte
	reading bool
	damaged bool
}

// layout visits the stored fields of a T. It changes them only when reading.
type layout[T any] func(*codec, *T)

// encode appends the record to the codec's buffer, and returns that part of it.
func encode[T any](c *codec, fields layout[T], v *T) []byte {
	start := len(c.buf)
	fields(c, v)
	return c.buf[start:]
}

// decode fills v, which keeps no reference to record.
func decode[T any](record []byte, fields layout[T], v *T) error {
	c := codec{buf: record, reading: true}
	fields(&c, v)
	if c.damaged || len(c.buf) > 0 {
		return errDamaged
	}
	return nil
}

func number[T ~int | ~int64](c *codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	n, size := binary.Varint(c.buf)
	if size <= 0 {
		c.damaged = true
		return
	}
	*v, c.buf = T(n), c.buf[size:]
}

// length writes n, or reads a count of things that each take at least a byte.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (c.damaged || n < 0 || n > len(c.buf)) {
		c.damaged = true
		return 0
	}
	return n
}

func (c *codec) take(n int) []byte {
	taken := c.buf[:n]
	c.buf = c.buf[n:]
	return taken
}

func text[T ~string](c *codec, s *T) {
	if n := c.length(len(*s)); c.reading {
		*s = T(c.take(n))
	} else {
		c.buf = append(c.buf, *s...)
	}
}

func digest(c *codec, b []byte) {
	if n := c.length(len(b)); c.reading {
		copy(b, c.take(n))
	} else {
		c.buf = append(c.buf, b...)
	}
}

func flag(c *codec, b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n != 0
	}
}

// instant keeps seconds apart from nanoseconds, to reach the year 9999.
func instant(c *codec, t *time.Time) {
	seconds, nanos := t.Unix(), int64(t.Nanosecond())
	number(c, &seconds)
	if number(c, &nanos); c.reading {
		*t = time.Unix(seconds, nanos).UTC()
	}
}

func list[T any](c *codec, items *[]T, item layout[T]) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}

func optional[T any](c *codec, p **T, fields layout[T]) {
	present := *p != nil
	if flag(c, &present); !present {
		return
	}
	if c.reading {
		*p = new(T)
	}
	fields(c, *p)
}
