package rows

import "strings"

// Conditions builds the part of a WHERE clause that a filter asks for.
type Conditions struct {
	SQL  string // each condition with AND before it
	Args []any
}

// Add appends a condition and its parameters, if it applies.
func (c *Conditions) Add(applies bool, condition string, args ...any) {
	if applies {
		c.SQL += " AND " + condition
		c.Args = append(c.Args, args...)
	}
}

// AddAnyOf adds that a column equals one of the values, if there are any. parameter
// gives a value the type that the column has.
func AddAnyOf[T any](c *Conditions, column string, values []T, parameter func(T) any) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = parameter(value)
	}
	c.Add(len(args) > 0, column+` IN (`+strings.TrimSuffix(strings.Repeat(`?,`, len(args)), `,`)+`)`, args...)
}
