package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/kelseyhightower/envconfig"

	"gaterelay/internal/config/envvalue"
)

// Variable is what every setting has, whatever its type: its name, and how reading it went.
type Variable struct {
	Name   string
	Secret bool // it can come from a file

	set     bool   // it was given a value, good or bad
	file    string // where that value came from, if from a file
	problem error
}

// IsSet reports whether the setting was given a value, even one that was refused.
func (v *Variable) IsSet() bool { return v.set }

// Err says what is wrong with the value. It names the variable and does not quote the
// value, which may be a misplaced secret.
func (v *Variable) Err() error { return v.problem }

func (v *Variable) variable() *Variable { return v }

func (v *Variable) errorf(format string, args ...any) error {
	return fmt.Errorf(v.Name+": "+format, args...)
}

// field is any field of Config.
type field interface {
	envconfig.Decoder
	variable() *Variable
}

// setting is a Variable with a parsed value. Each type in kinds.go embeds one, and has a
// Decode method that passes its parser to decode.
type setting[T any] struct {
	Variable
	Value T
}

// Set gives the setting a value that did not come from the environment.
func (s *setting[T]) Set(value T) { s.Value, s.set = value, true }

// decode parses a variable's text, or the secret's file in its place. An empty text leaves
// the default, and a bad one the zero value, so that nothing carries on with the default
// by mistake. It keeps the problem for later and always returns nil, because envconfig
// would stop at the first error and quote the value in it.
func (s *setting[T]) decode(text string, parse func(string) (T, error)) error {
	value, err := s.resolve(text)
	if s.set = value != "" || err != nil; !s.set {
		return nil
	}
	var parsed T
	if err == nil {
		if parsed, err = parse(value); err != nil {
			parsed, err = *new(T), s.errorf("%w", err)
		}
	}
	s.Value, s.problem = parsed, err
	return nil
}

// resolve returns the cleaned text of the variable, or of the file that stands in for it.
func (v *Variable) resolve(text string) (string, error) {
	value, err := envvalue.Clean(text)
	if err != nil {
		return "", v.errorf("%w", err)
	}
	if !v.Secret {
		return value, nil
	}
	fileVariable := v.Name + envvalue.FileSuffix
	v.file, err = envvalue.Clean(os.Getenv(fileVariable))
	switch {
	case err != nil:
	case v.file == "":
		return value, nil
	case value != "":
		return "", v.errorf("set it or %s, not both", fileVariable)
	default:
		value, err = envvalue.ReadFile(v.file)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", fileVariable, err)
	}
	return value, nil
}

// Defaults returns the settings of an empty environment.
func Defaults() *Config {
	c := new(Config)
	for declared, value := range reflect.ValueOf(c).Elem().Fields() {
		f := value.Addr().Interface().(field)
		_ = f.Decode(declared.Tag.Get("unset")) // the next line undoes its marking the field as set
		*f.variable() = Variable{Name: declared.Tag.Get("envconfig"), Secret: declared.Tag.Get("secret") != ""}
	}
	return c
}

// Read reads every setting and judges none, for a command that needs only a few of them
// and asks each for its Err. A relay that is to serve uses Load.
func Read() *Config {
	c := Defaults()
	envconfig.MustProcess("", c) // no field's Decode returns an error
	for _, f := range c.fields() {
		// envconfig passes over a variable that is absent, but a file may stand in for it.
		if _, present := os.LookupEnv(f.variable().Name); !present {
			_ = f.Decode("")
		}
	}
	return c
}

// fields returns a pointer to each field.
func (c *Config) fields() []field {
	var all []field
	for _, value := range reflect.ValueOf(c).Elem().Fields() {
		all = append(all, value.Addr().Interface().(field))
	}
	return all
}

// Variables lists every setting, unread.
func Variables() []Variable {
	var all []Variable
	for _, f := range Defaults().fields() {
		all = append(all, *f.variable())
	}
	return all
}

// valueProblems joins what is wrong with each of the fields by itself.
func valueProblems(fields ...field) error {
	var all []error
	for _, f := range fields {
		all = append(all, f.variable().problem)
	}
	return errors.Join(all...)
}
