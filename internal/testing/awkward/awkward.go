// Package awkward makes values for tests of round trips.
package awkward

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

// Filled gives every stored field its own awkward value, so that a round trip covers each
// field that is ever added to T.
func Filled[T any](t *testing.T) (v T) {
	fill(t, reflect.ValueOf(&v).Elem(), new(int))
	return v
}

func fill(t *testing.T, v reflect.Value, n *int) {
	*n++
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprintf("é\x00\xff'\\x%d", *n))
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(int64(*n) << 20)
	case reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		v.SetUint(uint64(*n % 256))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), n)
		}
	case reflect.Struct:
		if at, ok := v.Addr().Interface().(*time.Time); ok {
			*at = time.Date(9999, 12, 31, 23, 59, 59, *n, time.UTC)
			return
		}
		for i := range v.NumField() {
			switch field := v.Type().Field(i); {
			case field.Tag.Get("json") == "-":
			case !field.IsExported():
				t.Fatalf(`%s.%s would not be stored: export it, or tag it json:"-"`, v.Type(), field.Name)
			default:
				fill(t, v.Field(i), n)
			}
		}
	default:
		t.Fatalf("cannot fill a %s", v.Type())
	}
}
