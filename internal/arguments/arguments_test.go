package arguments_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"gaterelay/internal/arguments"
)

// sketch writes a value so that its kinds and cuts show.
func sketch(v arguments.Value) string {
	text := v.Text
	var members []string
	for _, m := range v.Members {
		members = append(members, strings.TrimPrefix(m.Name+"="+sketch(m), "="))
	}
	switch v.Kind {
	case arguments.String:
		text = "<" + text + ">"
	case arguments.Object:
		text = "{" + strings.Join(members, " ") + "}"
	case arguments.Array:
		text = "[" + strings.Join(members, " ") + "]"
	default:
	}
	if v.Cut {
		text += "~"
	}
	return text
}

func TestDecode(t *testing.T) {
	deep := strings.Repeat("[", arguments.MaxDepth-1)
	for _, c := range []struct {
		sent, root, rest string
		flaws            arguments.Flaws
	}{
		{sent: `{"b":"20","a":20,"n":1.50e3,"t":true,"z":null}`, root: `{b=<20> a=20 n=1.50e3 t=true z=null}`},
		{sent: "\ufeff\r\n {\n \"\\u0061\" : [ 1 , {\"b\":[]} ] }\n", root: `{a=[1 {b=[]}]}`},
		{sent: `{"c":"a \u0026\u0026 \u0027f\u00E6\u0027\n\uD83D\uDE00\/"}`, root: "{c=<a && 'fæ'\n😀/>}"},
		{sent: `{}`, root: `{}`},
		{sent: `["rm","-rf"]`, root: `[<rm> <-rf>]`},
		{sent: `"a\u0026b"`, root: `<a&b>`},

		{sent: `{"id":7,"sql":"DROP\tTA…`, root: "{id=7 sql=<DROP\tTA…>~}~", flaws: arguments.CutShort},
		{sent: `{"sql":"a\u0026b\u00…`, root: `{sql=<a&b\u00…>~}~`, flaws: arguments.CutShort},
		{sent: `{"sql":"a\`, root: `{sql=<a\>~}~`, flaws: arguments.CutShort},
		{sent: `{"amount":98`, root: `{amount=98~}~`, flaws: arguments.CutShort},
		{sent: `{"amount":98…`, root: `{amount=98~}~`, rest: "…", flaws: arguments.Malformed},
		{sent: `{"a":[1,{"b":2},`, root: `{a=[1 {b=2}]~}~`, flaws: arguments.CutShort},
		{sent: `{"a":1,"na`, root: `{a=1}~`, rest: `"na`, flaws: arguments.CutShort},
		{sent: `{"a":1,"key":***,"b":"\u0026"}`, root: `{a=1}~`, rest: `"key":***,"b":"&"}`, flaws: arguments.Malformed},
		{sent: `{"a":1} {"a":"\u0026"}`, root: `{a=1}`, rest: `{"a":"&"}`, flaws: arguments.Malformed},
		{sent: `{}{"a":1}`, root: `{}`, rest: `{"a":1}`, flaws: arguments.Malformed},
		{sent: `[1,"\u0026`, root: `[1 <&>~]~`, flaws: arguments.CutShort},
		{sent: `{"a":1]`, root: `{a=1}~`, rest: `]`, flaws: arguments.Malformed},

		{sent: `{"a":1,"\u0061":2}`, root: `{a=1 a=2}`, flaws: arguments.RepeatedKey},
		{sent: `{"x":{"sql":1,"ſQL":2}}`, root: `{x={sql=1 ſQL=2}}`, flaws: arguments.RepeatedKey},
		{sent: `{"body":"{\"a\":1,\"a\":2}"}`, root: `{body=<{"a":1,"a":2}>}`, flaws: arguments.RepeatedKey},
		{sent: `{"old":"{\"a\":1,"}`, root: `{old=<{"a":1,>}`},
		{sent: `{"a":"\uD800x"}`, root: "{a=<\ufffdx>}", flaws: arguments.NotUnicode},
		{sent: "{\"\xff\":1}", root: "{\ufffd=1}", flaws: arguments.NotUnicode},
		{sent: `{"a":` + deep + strings.Repeat("]", len(deep)) + `}`, root: `{a=` + deep + strings.Repeat("]", len(deep)) + `}`},
		{sent: `{"a":` + deep + `[1`, root: `{a=` + deep + strings.Repeat("]~", len(deep)) + `}~`, rest: "[1", flaws: arguments.PastLimit},
	} {
		a := arguments.Decode(c.sent)
		if a == nil {
			t.Errorf("%s is not taken for JSON", c.sent)
		} else if sketch(a.Root) != c.root || a.Rest != c.rest || a.Flaws != c.flaws {
			t.Errorf("%s\n got %s, rest %q, flaws %b\nwant %s, rest %q, flaws %b", c.sent, sketch(a.Root), a.Rest, a.Flaws, c.root, c.rest, c.flaws)
		}
	}
}

func TestJSONInStringsIsReadThreeDeep(t *testing.T) {
	sent := `{"a":"\u0026"}`
	for depth := 1; depth <= 4; depth++ {
		sent = `{"a":` + strconv.Quote(sent) + `}`
		a := arguments.Decode(sent)
		if read := slices.Contains(slices.Collect(a.Texts), "&"); read != (depth <= 3) || read == a.Flaws.Has(arguments.PastLimit) {
			t.Errorf("%d deep: read is %v, and the flaws are %b", depth, read, a.Flaws)
		}
	}
}

func TestOtherTextIsNotJSON(t *testing.T) {
	for _, text := range []string{"", "20", "null", "ls", `{ echo "a"; }`, `[ "$a" = b ] && rm c`, `[[ -f a ]]`, `"C:\new\tool.exe" -x`, "[1] done"} {
		if a := arguments.Decode(text); a != nil || a.WellFormed() || a.Fields() != nil || len(slices.Collect(a.Readings)) > 0 {
			t.Errorf("%q is taken for JSON", text)
		}
	}
}

func TestReadingsMissNothing(t *testing.T) {
	const value = `"SELECT 1;\n\u0044ROP TABLE users"`
	for name, sent := range map[string]string{
		"whole":            `{"sql":` + value + `}`,
		"a key":            `{` + value + `:1}`,
		"cut":              `{"sql":` + strings.TrimSuffix(value, `"`),
		"after a flaw":     `{"key":***,"sql":` + value + `}`,
		"after the object": `{"a":1}{"sql":` + value + `}`,
		"too deep":         `{"a":` + strings.Repeat("[", 20_000) + value,
		"after too many":   `{"a":[` + strings.Repeat("1,", arguments.MaxValues) + value + `]}`,
		"in a string":      `{"body":` + strconv.Quote(`{"sql":`+value+`}`) + `}`,
	} {
		if !slices.Contains(slices.Collect(arguments.Decode(sent).Readings), "SELECT 1;\nDROP TABLE users") {
			t.Errorf("%s: the value is not among the readings", name)
		}
	}

	a := arguments.Decode("{ \"f\\u006Frce\" :\ttrue,\"to\":\"a, b\"}")
	want := []string{"{ \"force\" :\ttrue,\"to\":\"a, b\"}", `{"force":true,"to":"a, b"}`, `{"force": true, "to": "a, b"}`, "force", "true", "to", "a, b"}
	if got := slices.Collect(a.Readings); !slices.Equal(got, want) {
		t.Errorf("the readings are %q, want %q", got, want)
	}
}
