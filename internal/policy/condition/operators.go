package condition

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // the container image has no time zones of its own

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// adjustOperator replaces, as a program is built, the operations whose standard form
// does not suit values that an agent wrote.
func adjustOperator(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok || len(call.Args()) != 2 {
		return step, nil
	}
	var operation functions.BinaryOp
	left, right := constant(call.Args()[0]), constant(call.Args()[1])
	switch name := call.Function(); {
	case left == types.NullValue || right == types.NullValue: // asking whether a value is null is no mistake
		return step, nil
	case name == operators.Equals:
		operation = equal
	case name == operators.NotEquals:
		operation = notEqual
	case name == operators.In:
		operation = in
	case arithmetic[name] != nil:
		operation = mixingNumbers(arithmetic[name])
	case name == operators.Modulo:
		operation = remainder
	case strings.HasPrefix(name, "get") && right != nil: // getHours('Europe/Paris') and the like
		zone, _ := right.(types.String)
		if offset.MatchString(string(zone)) {
			return step, nil
		}
		location, err := time.LoadLocation(string(zone))
		if err != nil {
			return nil, fmt.Errorf("%q is not a time zone; write one such as 'Europe/Paris'", zone)
		}
		operation = inZone(name, location)
	default:
		return step, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val { return operation(args[0], args[1]) }), nil
}

var offset = regexp.MustCompile(`^[+-]?[01]?[0-9]:[0-5][0-9]$`)

// constant returns the value of a literal, or nil.
func constant(step interpreter.InterpretableV2) ref.Val {
	if literal, ok := step.(interpreter.InterpretableConst); ok {
		return literal.Value()
	}
	return nil
}

func isNumber(v ref.Val) bool {
	return v.Type() == types.DoubleType || v.Type() == types.IntType || v.Type() == types.UintType
}

// equal is an error where CEL would say that "true" is not true, or "9000" not 9000. The
// tool may well take one for the other.
func equal(a, b ref.Val) ref.Val {
	switch {
	case types.IsError(a): // a member of a list or an object
		return a
	case types.IsError(b):
		return b
	case a.Type() != b.Type() && (!isNumber(a) || !isNumber(b)):
		return types.NewErr("it compares %s with %s", a.Type().TypeName(), b.Type().TypeName())
	}
	switch a := a.(type) {
	case traits.Lister:
		return equalMembers(a, b.(traits.Lister), func(i types.Int) ref.Val { return i })
	case traits.Mapper:
		keys := a.Iterator()
		return equalMembers(a, b.(traits.Mapper), func(types.Int) ref.Val { return keys.Next() })
	}
	return types.Equal(a, b)
}

type collection interface {
	traits.Sizer
	traits.Indexer
}

// equalMembers is false if any two members differ, and otherwise an error if two could not
// be compared, or if a key is missing.
func equalMembers(a, b collection, key func(types.Int) ref.Val) ref.Val {
	if a.Size() != b.Size() {
		return types.False
	}
	result := ref.Val(types.True)
	for i := range a.Size().(types.Int) {
		k := key(i)
		switch same := equal(a.Get(k), b.Get(k)); {
		case same == types.False:
			return same
		case same != types.True:
			result = same
		}
	}
	return result
}

func notEqual(a, b ref.Val) ref.Val {
	result := equal(a, b)
	if same, ok := result.(types.Bool); ok {
		return !same
	}
	return result
}

// in is true if an item is equal, and otherwise an error if one could not be compared.
func in(item, container ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Lister:
		result := ref.Val(types.False)
		for items := container.Iterator(); items.HasNext() == types.True; {
			switch same := equal(item, items.Next()); {
			case same == types.True:
				return same
			case same != types.False:
				result = same
			}
		}
		return result
	case traits.Mapper:
		return container.Contains(item)
	}
	return types.NoSuchOverloadErr()
}

var arithmetic = map[string]functions.BinaryOp{
	operators.Add:      method(traits.Adder.Add),
	operators.Subtract: method(traits.Subtractor.Subtract),
	operators.Multiply: method(traits.Multiplier.Multiply),
	operators.Divide:   method(traits.Divider.Divide),
}

// method makes an operation of the method that some types of value have.
func method[T any](call func(T, ref.Val) ref.Val) functions.BinaryOp {
	return func(a, b ref.Val) ref.Val {
		if receiver, ok := a.(T); ok {
			return call(receiver, b)
		}
		return types.NoSuchOverloadErr()
	}
}

// mixingNumbers lets an int meet a double, as in args.amount * 100. JSON has one kind of number.
func mixingNumbers(operation functions.BinaryOp) functions.BinaryOp {
	return func(a, b ref.Val) ref.Val {
		if isNumber(a) && isNumber(b) && a.Type() != b.Type() {
			a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
		}
		return operation(a, b)
	}
}

// remainder takes whole numbers, as in args.cents % 100. CEL has none for the doubles that they are here.
func remainder(a, b ref.Val) ref.Val {
	asInt := func(v ref.Val) ref.Val {
		if whole := v.ConvertToType(types.IntType); isNumber(v) && whole.Equal(v) == types.True {
			return whole
		}
		return v
	}
	return method(traits.Modder.Modulo)(asInt(a), asInt(b))
}

// inZone reads a part of a time in a zone that was loaded once. CEL would load it on every call.
func inZone(getter string, location *time.Location) functions.BinaryOp {
	return func(moment, _ ref.Val) ref.Val {
		t, ok := moment.(types.Timestamp)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		_, seconds := t.In(location).Zone()
		wallClock := types.Timestamp{Time: t.UTC().Add(time.Duration(seconds) * time.Second)}
		return wallClock.Receive(getter, "", nil)
	}
}
