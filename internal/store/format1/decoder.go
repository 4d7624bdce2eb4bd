package format1

import (
	"encoding/binary"
	"errors"
	"time"
)

var errMalformed = errors.New("it is not a format 1 record")

// decoder consumes a record from the front. After the first malformed field it
// yields zero values, so a layout need not check each one; finish reports it.
type decoder struct {
	rest      []byte
	malformed bool
}

// finish reports whether the fields that were read make up the whole record.
func (d *decoder) finish() error {
	if d.malformed || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

// number reads a signed varint.
func number[T ~int | ~int32 | ~int64](d *decoder, v *T) {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.malformed = true
		return
	}
	*v, d.rest = T(n), d.rest[size:]
}

// count reads a number of things that each take at least a byte of what is left.
func (d *decoder) count() (n int) {
	number(d, &n)
	if d.malformed || n < 0 || n > len(d.rest) {
		d.malformed = true
		return 0
	}
	return n
}

// bytes reads a length, and then that many bytes.
func (d *decoder) bytes() []byte {
	n := d.count()
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func text[T ~string](d *decoder, s *T) { *s = T(d.bytes()) }

func digest(d *decoder, b []byte) { copy(b, d.bytes()) }

func flag(d *decoder, b *bool) {
	var n int
	number(d, &n)
	*b = n != 0
}

// instant reads Unix seconds, and then nanoseconds.
func instant(d *decoder, t *time.Time) {
	var seconds, nanos int64
	number(d, &seconds)
	number(d, &nanos)
	*t = time.Unix(seconds, nanos).UTC()
}

// list reads a count, and then that many items.
func list[T any](d *decoder, items *[]T, item func(*decoder, *T)) {
	if n := d.count(); n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(d, &(*items)[i])
	}
}

// optional reads a flag, and then the value if the flag is set.
func optional[T any](d *decoder, p **T, fields func(*decoder, *T)) {
	var present bool
	flag(d, &present)
	if present {
		*p = new(T)
		fields(d, *p)
	}
}
