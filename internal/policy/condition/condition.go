// Package condition compiles and evaluates a policy's "when", which is CEL.
//
// The language is cel-go's. Where that would quietly answer false about a value of the
// wrong type, a condition here cannot be evaluated (operators.go), so that the policy can
// treat it as doubt.
package condition

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
)

// maxCost bounds one evaluation, in CEL's units: about one for each operation, or for ten
// characters that are read.
const maxCost = 100_000

// The variables.
const (
	varArgs      = "args"
	varNow       = "now"
	varAgent     = "agent"
	varTool      = "tool"
	varDirectory = "directory"
)

// environment is built on first use, so a relay without conditions pays nothing for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(varArgs, cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable(varNow, cel.TimestampType),
		cel.Variable(varAgent, cel.StringType),
		cel.Variable(varTool, cel.StringType),
		cel.Variable(varDirectory, cel.StringType),
		ext.Strings(),
		cel.EnableMacroCallTracking(), // so that a part of a condition can be printed
		cel.CrossTypeNumericComparisons(true),
		cel.EnableErrorOnBadPresenceTest(true),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
	)
})

// Condition is a compiled expression. It is safe for concurrent use.
type Condition struct {
	Text string
	// ReadsCall is set if it uses a variable that only a tool's call has.
	ReadsCall bool
	// Clauses returns the conditions that it joins with "&&", or else itself, for explanations.
	Clauses func() []*Condition
	tree    *ast.AST
	program cel.Program
}

// Mistake is what is wrong with an expression.
type Mistake struct {
	Line int // counted from 0
	Text string
}

// Compile checks an expression, and returns it or its mistakes.
func Compile(text string) (*Condition, []Mistake) {
	env, err := environment()
	if err != nil {
		return nil, []Mistake{{Text: err.Error()}}
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		var mistakes []Mistake
		for _, e := range issues.Errors() {
			mistakes = append(mistakes, Mistake{max(e.Location.Line()-1, 0), advised(e.Message)})
			if strings.HasPrefix(e.Message, syntaxError) { // those after it only follow from it
				break
			}
		}
		return nil, mistakes
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, []Mistake{{Text: fmt.Sprintf("this gives %s, and a condition must be true or false", result)}}
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.CustomDecoratorV2(adjustOperator), cel.OptimizeRegex(interpreter.MatchesRegexOptimization))
	if err != nil {
		return nil, []Mistake{{Text: err.Error()}}
	}
	c := &Condition{Text: text, tree: checked.NativeRep(), program: program}
	c.Clauses = sync.OnceValue(c.split)
	for _, reference := range c.tree.ReferenceMap() {
		c.ReadsCall = c.ReadsCall || reference.Name == varArgs || reference.Name == varTool || reference.Name == varDirectory
	}
	return c, nil
}

// Fields lists the arguments whose values it reads, as args.NAME.
func (c *Condition) Fields() (names []string) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(c.tree), ast.KindMatcher(ast.SelectKind)) {
		if field := e.AsSelect(); field.Operand().AsIdent() == varArgs && !field.IsTestOnly() {
			names = append(names, field.FieldName())
		}
	}
	return names
}

func (c *Condition) split() (clauses []*Condition) {
	and := c.tree.Expr().AsCall()
	if and.FunctionName() != operators.LogicalAnd {
		return []*Condition{c}
	}
	for _, side := range and.Args() {
		clause, _ := Compile(c.textOf(side))
		if clause == nil {
			return []*Condition{c}
		}
		clauses = append(clauses, clause.Clauses()...)
	}
	return clauses
}

// textOf spells a part of the condition. It is empty if that cannot be done.
func (c *Condition) textOf(part ast.Expr) string {
	text, _ := cel.ExprToString(part, c.tree.SourceInfo())
	text = strings.ReplaceAll(text, "\n", " ") // a long one is wrapped
	if strings.ContainsAny(text, `'\`) {
		return text
	}
	return strings.ReplaceAll(text, `"`, "'") // as people write it in YAML
}

const syntaxError = "Syntax error"

// advised adds the likely fix to the commonest of CEL's messages.
func advised(message string) string {
	if strings.HasPrefix(message, "undeclared reference") {
		return message + "; a condition sees args.FIELD, now, agent, tool and directory, and text needs quotes"
	}
	if strings.HasPrefix(message, syntaxError) {
		message, _, _ = strings.Cut(message, " expecting ") // the grammar's own names for tokens
		return message + `; write &&, || and ==, numbers as 1000.5, straight quotes, and r'\d' for text with a backslash; YAML ends an unquoted value at " #"`
	}
	return message
}

// Holds evaluates the condition. Its error may quote the agent's text.
func (c *Condition) Holds(call *Call) (bool, error) {
	result, _, err := c.program.Eval(call)
	if err != nil {
		return false, explained(err)
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gives %s, not true or false", result.Type().TypeName())
	}
	return bool(holds), nil
}

// explained rewords cel-go's errors about a value's type, which it tells apart only by their text.
func explained(err error) error {
	switch {
	case strings.HasSuffix(err.Error(), "expected iterable type"):
		return errors.New("it goes through a field that is not a list")
	case strings.HasPrefix(err.Error(), "no such overload"):
		return errors.New("a field has another type than it needs")
	}
	return err
}

// Call is one question as conditions see it.
type Call struct{ variables map[string]ref.Val }

// NewCall prepares a question, with its decoded preview, for any number of conditions. One
// that reads a string for which distrust gives an error cannot be evaluated.
func NewCall(q *approval.Question, args *arguments.Arguments, now time.Time, distrust func(string) error) *Call {
	variables := map[string]ref.Val{
		varArgs:      types.WrapErr(errors.New("the preview is not one whole JSON object, with each key once")),
		varNow:       types.Timestamp{Time: now.UTC()},
		varAgent:     types.String(q.Agent),
		varTool:      types.String(q.Tool),
		varDirectory: types.WrapErr(errors.New("the call names no directory")),
	}
	if args.WellFormed() {
		variables[varArgs] = valueOf(&args.Root, distrust)
	}
	if q.Directory != "" {
		variables[varDirectory] = stringOf(q.Directory, distrust)
	}
	return &Call{variables}
}

// ResolveName implements cel.Activation.
func (c *Call) ResolveName(name string) (any, bool) {
	value, known := c.variables[name]
	return value, known
}

// Parent implements cel.Activation.
func (c *Call) Parent() cel.Activation { return nil }
