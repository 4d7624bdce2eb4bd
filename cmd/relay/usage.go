package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gaterelay/internal/wording"
)

// usageError is a mistake on the command line, which has its own exit code.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// arguments accepts between least and most positional arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usagef("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// subcommand rejects a word that names none of a command's children.
func subcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return usagef("unknown command %q%s", args[0], didYouMean(args[0], childNames(cmd)))
}

// group is a command that only holds others.
func group(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: children[0].Example,
		Args:    subcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usagef("%s needs one of: %s", name, strings.Join(childNames(cmd), ", "))
		},
	}
	cmd.AddCommand(children...)
	return cmd
}

// alignBuiltins gives cobra's own commands an example, and our answer to a typo.
func alignBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  relay help policy test"
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, _ := root.Find(args)
		return subcommand(topic, rest)
	}

	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	shells := slices.Clone(completion.Commands())
	for _, shell := range shells {
		shell.Example = "  relay completion " + shell.Name() + " > relay." + shell.Name()
		shell.Args = arguments(0, 0)
	}
	root.RemoveCommand(completion)
	root.AddCommand(group("completion", "Print a shell's completion script", shells...))
}

func childNames(cmd *cobra.Command) (names []string) {
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	return names
}

func flagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return usagef("%w%s", err, didYouMean("--"+unknown.GetSpecifiedName(), names))
}

// checkChoice accepts an empty value, or one of the choices.
func checkChoice(what, value string, choices []string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return usagef("%s must be one of %s%s", what, strings.Join(choices, ", "), didYouMean(value, choices))
}

// didYouMean returns a suggestion to end a message with, or "".
func didYouMean(word string, choices []string) string {
	if near, ok := wording.Nearest(word, choices); ok {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
