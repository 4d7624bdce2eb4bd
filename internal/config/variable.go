package config

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"gaterelay/internal/config/envvalue"
)

// Variable is one environment variable, and how reading it went.
type Variable struct {
	Name   string
	Secret bool // it can come from a file

	text    string
	file    string // where the text came from, if from a file
	present bool   // it is in the environment, even if empty
	problem error
}

// Decode implements envconfig.Decoder.
func (v *Variable) Decode(text string) error {
	v.text, v.present = text, true
	return nil
}

// IsSet reports whether the variable was given a value, even one that was refused.
func (v *Variable) IsSet() bool { return v.text != "" || v.problem != nil }

// Err says what is wrong with the value. It names the variable and does not quote the
// value, which may be a misplaced secret.
func (v *Variable) Err() error { return v.problem }

func (v *Variable) errorf(format string, args ...any) error {
	return fmt.Errorf(v.Name+": "+format, args...)
}

// resolve returns the cleaned text of the variable, or of the file that stands in for it.
func (v *Variable) resolve() (string, error) {
	text, err := envvalue.Clean(v.text)
	if err != nil {
		return "", v.errorf("%w", err)
	}
	if !v.Secret {
		return text, nil
	}
	fileVariable := v.Name + envvalue.FileSuffix
	v.file, err = envvalue.Clean(os.Getenv(fileVariable))
	switch {
	case err != nil:
	case v.file == "":
		return text, nil
	case text != "":
		return "", v.errorf("set it or %s, not both", fileVariable)
	default:
		text, err = envvalue.ReadFile(v.file)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", fileVariable, err)
	}
	return text, nil
}

// value parses a variable. If it is unset or bad the result is zero, and v keeps the problem.
func value[T any](v *Variable, parse func(string) (T, error)) (zero T) {
	if v.text == "" {
		return zero
	}
	parsed, err := parse(v.text)
	if err != nil {
		v.problem = v.errorf("%w", err)
		return zero
	}
	return parsed
}

// valueOr is value with a default. A bad value does not get it, so that nothing carries on
// with the default by mistake.
func valueOr[T any](v *Variable, parse func(string) (T, error), unset T) T {
	if !v.IsSet() {
		return unset
	}
	return value(v, parse)
}

// freshToken returns a function that gives a token, read from its file anew each time since
// such tokens are often short-lived. While the file is being replaced, the last good value
// stands. It returns nil if there is no token.
func freshToken(v *Variable) func() string {
	first := value(v, parseToken)
	if first == "" {
		return nil
	}
	var last atomic.Pointer[string]
	last.Store(&first)
	return func() string {
		if v.file != "" {
			if fresh, err := envvalue.ReadFile(v.file); err == nil {
				last.Store(&fresh)
			}
		}
		return *last.Load()
	}
}

// valueProblems joins what is wrong with each of the variables by itself.
func valueProblems(variables ...*Variable) error {
	var all []error
	for _, v := range variables {
		all = append(all, v.problem)
	}
	return errors.Join(all...)
}
