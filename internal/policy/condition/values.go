package condition

import (
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"gaterelay/internal/arguments"
)

// valueOf converts a JSON value. One that cannot be trusted becomes an error, which only the
// conditions that read it will meet.
func valueOf(v *arguments.Value, distrust func(string) error) ref.Val {
	switch v.Kind {
	case arguments.Bool:
		return types.Bool(v.Text == "true")
	case arguments.Number:
		return numberOf(v.Text)
	case arguments.String:
		return stringOf(v.Text, distrust)
	case arguments.Array:
		items := make([]ref.Val, len(v.Members))
		for i := range v.Members {
			items[i] = valueOf(&v.Members[i], distrust)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case arguments.Object:
		fields, folded := map[ref.Val]ref.Val{}, map[string]bool{}
		for i := range v.Members {
			member := &v.Members[i]
			fields[types.String(member.Name)], folded[fold(member.Name)] = valueOf(member, distrust), true
		}
		return object{types.NewRefValMap(types.DefaultTypeAdapter, fields), folded}
	}
	return types.NullValue
}

func stringOf(text string, distrust func(string) error) ref.Val {
	if err := distrust(text); err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

// maxExactDouble is where doubles stop telling whole numbers apart.
const maxExactDouble = 1 << 53

// numberOf makes a double of a number, so that 20 and 20.0 are alike. A long id becomes an
// int instead. A number that neither can hold is an error: rounded, it might pass a limit.
func numberOf(text string) ref.Val {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && math.Abs(float64(whole)) >= maxExactDouble {
		return types.Int(whole)
	}
	number, err := strconv.ParseFloat(text, 64)
	amongIDs := math.Abs(number) >= maxExactDouble && math.Abs(number) <= math.MaxInt64
	if err != nil || amongIDs || significantDigits(text) != significantDigits(strconv.FormatFloat(number, 'e', -1, 64)) {
		return types.NewErr("a number that it reads cannot be held exactly")
	}
	return types.Double(number)
}

func significantDigits(number string) string {
	digits, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(digits, ".", "", 1), "-0")
}

// object is a JSON object. Many tools take "Force" for "force", so it does not claim to lack
// a field that it has in another letter case.
type object struct {
	traits.Mapper
	folded map[string]bool
}

func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

func (o object) Find(key ref.Val) (ref.Val, bool) {
	value, found := o.Mapper.Find(key)
	if name, ok := key.(types.String); ok && !found && o.folded[fold(string(name))] {
		return types.NewErr("the field %s is there in another letter case", name), false
	}
	return value, found
}

func (o object) Contains(key ref.Val) ref.Val {
	value, found := o.Find(key)
	if !found && value != nil && types.IsError(value) {
		return value
	}
	return types.Bool(found)
}
