package script

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"jrnl/pkg/logentry"
)

// DefaultMaxSteps is how many steps one call may take.
const DefaultMaxSteps = 10_000_000

var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true}

// A Thread runs code on one goroutine. Its zero value is ready.
type Thread struct {
	Converter
	MaxSteps uint64
	Source   string       // of what runs, if errors may quote from it
	Print    func(string) // nil drops what print says

	thread  *starlark.Thread
	decoder logentry.Decoder
	scratch []byte
}

// An Error is a failure in a script, at its innermost line.
type Error struct {
	Position syntax.Position
	Cause    string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s", e.Position.Filename(), e.Position.Line, e.Cause)
}

// start gives the next call its full number of steps.
func (t *Thread) start() *starlark.Thread {
	if t.thread == nil {
		limit := cmp.Or(t.MaxSteps, DefaultMaxSteps)
		t.thread = &starlark.Thread{
			Print: func(_ *starlark.Thread, text string) {
				if t.Print != nil {
					t.Print(text)
				}
			},
			OnMaxSteps: func(thread *starlark.Thread) { thread.Cancel(fmt.Sprintf("it ran into the step limit of %d", limit)) },
		}
		t.thread.SetMaxExecutionSteps(limit)
	}
	t.thread.Steps = 0
	return t.thread
}

// Call calls a function.
func (t *Thread) Call(fn starlark.Value, args ...starlark.Value) (starlark.Value, error) {
	result, err := starlark.Call(t.start(), fn, args, nil)
	return result, t.explain(err)
}

// Starlark quotes the text that it could not convert, and the key that it did not
// find. Either may be a secret, unless the script itself spells it out.
var (
	quotedValueRE = regexp.MustCompile(`(?s)(invalid (?:float )?literal[^:]*): .*`)
	quotedKeyRE   = regexp.MustCompile(`key (.*) not in`)
)

func (t *Thread) explain(err error) error {
	if err == nil {
		return nil
	}
	t.thread = nil // which may have been cancelled
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err
	}
	cause := strings.TrimPrefix(failure.Msg, "Starlark computation cancelled: ")
	if m := quotedKeyRE.FindStringSubmatch(cause); m != nil && !strings.Contains(t.Source, strings.Trim(m[1], `"`)) {
		cause = quotedKeyRE.ReplaceAllString(cause, "a key is not in")
	}
	e := &Error{Cause: quotedValueRE.ReplaceAllString(cause, "$1")}
	for _, frame := range failure.CallStack {
		if frame.Pos.Line > 0 {
			e.Position = frame.Pos
		}
	}
	return e
}

// An Expr is an expression over value and payload. Any goroutine may call Func.
type Expr struct {
	Func                   starlark.Value
	UsesValue, UsesPayload bool
}

// ParseExpr compiles an expression.
func ParseExpr(source string) (*Expr, error) {
	parsed, err := dialect.ParseExpr("expr", strings.TrimSpace(source), 0)
	if err != nil {
		return nil, err
	}
	e := new(Expr)
	syntax.Walk(parsed, func(n syntax.Node) bool {
		if id, ok := n.(*syntax.Ident); ok {
			e.UsesValue, e.UsesPayload = e.UsesValue || id.Name == "value", e.UsesPayload || id.Name == "payload"
		}
		return true
	})
	start, _ := parsed.Span()
	lambda := &syntax.LambdaExpr{Lambda: start, Params: []syntax.Expr{&syntax.Ident{Name: "value"}, &syntax.Ident{Name: "payload"}}, Body: parsed}
	if e.Func, err = starlark.EvalExprOptions(dialect, new(starlark.Thread), lambda, nil); err != nil {
		return nil, err
	}
	e.Func.Freeze()
	return e, nil
}
