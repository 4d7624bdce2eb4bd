// Package record turns the values that the store keeps into self-describing records.
//
// A record is JSON, keyed by Go field names, with zero values left out. Adding a
// field to a stored type therefore needs no migration: older records read as its
// zero value, and an older relay ignores it. Renaming or dropping one loses data,
// which the store's tests prevent. A field tagged `json:"-"` is not stored.
//
// Every value reads back exactly, including those that JSON has no form for:
//
//	a string that is not UTF-8           {"Bytes":"<base64>"}
//	a time                               RFC 3339; it reads back in UTC
//	a time outside the years 0 to 9999   [Unix seconds, nanoseconds]
//	a duration                           nanoseconds
package record

import (
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Looking at every value for a string that is not UTF-8, or a time in a far year, is slow,
// and both are rare. So a record is tried with the common options first, which refuse them.
var (
	common = json.JoinOptions(
		json.OmitZeroStructFields(true),
		jsonv1.FormatDurationAsNano(true),
		// A struct cannot repeat a name, so there is no need to keep track of them.
		jsontext.AllowDuplicateNames(true),
		json.WithUnmarshalers(json.UnmarshalFromFunc(readTime)))
	withRareValues = json.JoinOptions(common,
		json.WithMarshalers(json.JoinMarshalers(json.MarshalToFunc(writeFarTime), json.MarshalToFunc(writeRawString))),
		json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(readTime), json.UnmarshalFromFunc(readRawString))))
)

// Encode returns the record of *v. It fails only for a type that JSON cannot hold,
// such as one with a function in it.
func Encode[T any](v *T) ([]byte, error) {
	record, err := json.Marshal(v, common)
	if err != nil {
		return json.Marshal(v, withRareValues)
	}
	return record, nil
}

// Decode sets the fields of *v that the record names, and leaves the others alone.
// *v keeps no reference to the record.
func Decode[T any](record []byte, v *T) error {
	if json.Unmarshal(record, v, common) != nil {
		return json.Unmarshal(record, v, withRareValues)
	}
	return nil
}

func writeFarTime(enc *jsontext.Encoder, t *time.Time) error {
	if year := t.Year(); 0 <= year && year <= 9999 {
		return json.SkipFunc
	}
	return json.MarshalEncode(enc, [2]int64{t.Unix(), int64(t.Nanosecond())})
}

func readTime(dec *jsontext.Decoder, t *time.Time) error {
	if dec.PeekKind() == '[' {
		var unix [2]int64
		err := json.UnmarshalDecode(dec, &unix)
		*t = time.Unix(unix[0], unix[1]).UTC()
		return err
	}
	text, err := dec.ReadValue()
	if err == nil {
		err = t.UnmarshalJSON(text)
	}
	*t = t.UTC()
	return err
}

// rawString is the stored form of a string that is not UTF-8.
type rawString struct{ Bytes []byte }

// writeRawString is given a pointer to every value, so that it covers named string types.
func writeRawString(enc *jsontext.Encoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	if v.Kind() != reflect.String || utf8.ValidString(v.String()) {
		return json.SkipFunc
	}
	return json.MarshalEncode(enc, rawString{[]byte(v.String())})
}

func readRawString(dec *jsontext.Decoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	if v.Kind() != reflect.String || dec.PeekKind() != '{' {
		return json.SkipFunc
	}
	var raw rawString
	err := json.UnmarshalDecode(dec, &raw, json.RejectUnknownMembers(true))
	v.SetString(string(raw.Bytes))
	return err
}
