package script

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"jrnl/internal/config"
	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
	"jrnl/pkg/rulefile"
)

// A Model is a Starlark file that rebuilds an entity's state from its actions.
// Any goroutine may call its functions.
type Model struct {
	Path, Source string
	Init         *starlark.Function // nil for an empty dict
	Entities     *starlark.Function // nil for the entry's entityKey
	Actions      map[string]*starlark.Function
}

// LoadModel runs a model's file. Any fault in it is a *rulefile.Error.
func LoadModel(path string, t *Thread) (*Model, error) {
	text, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	isReplaying := starlark.NewBuiltin("is_replaying", func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return starlark.True, starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 0)
	})
	globals, err := starlark.ExecFileOptions(dialect, t.start(), path, text, starlark.StringDict{isReplaying.Name(): isReplaying, "range": boundedRange(cmp.Or(t.MaxSteps, DefaultMaxSteps))})
	if err != nil {
		return nil, blame(path, t.explain(err))
	}
	m := &Model{Path: path, Source: string(text), Actions: map[string]*starlark.Function{}}
	m.Init, _ = globals["init"].(*starlark.Function)
	m.Entities, _ = globals["entities"].(*starlark.Function)
	for name, value := range globals {
		if fn, ok := value.(*starlark.Function); ok && fn != m.Init && fn != m.Entities {
			m.Actions[name] = fn
		}
	}
	if table := globals["ACTIONS"]; table != nil {
		faulty := &rulefile.Error{File: path, Cause: "ACTIONS must be a dict from names of actions to functions"}
		dict, ok := table.(*starlark.Dict)
		if !ok {
			return nil, faulty
		}
		for key, value := range dict.Entries() {
			name, isText := starlark.AsString(key)
			if m.Actions[name], ok = value.(*starlark.Function); !ok || !isText {
				return nil, faulty
			}
		}
	}
	return m, nil
}

// boundedRange keeps a built-in function, whose work counts as one step, from looping for ever.
func boundedRange(limit uint64) *starlark.Builtin {
	return starlark.NewBuiltin("range", func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		r, err := starlark.Call(thread, starlark.Universe["range"], args, kwargs)
		if err == nil && uint64(starlark.Len(r)) > limit {
			return nil, fmt.Errorf("the range is longer than the step limit of %d", limit)
		}
		return r, err
	})
}

func blame(path string, err error) error {
	e := &rulefile.Error{File: path, Cause: err.Error()}
	if failure, ok := errors.AsType[*Error](err); ok {
		e.Line, e.Cause = int(failure.Position.Line), failure.Cause
	} else if failure, ok := errors.AsType[syntax.Error](err); ok {
		e.Line, e.Cause = int(failure.Pos.Line), failure.Msg
	} else if failures, ok := errors.AsType[resolve.ErrorList](err); ok {
		e.Line, e.Cause = int(failures[0].Pos.Line), failures[0].Msg
	}
	return e
}

// Errorf blames the line at which a function is defined.
func Errorf(fn *starlark.Function, format string, args ...any) error {
	return &Error{fn.Position(), fmt.Sprintf(format, args...)}
}

// An entry is a dict whose keys can be read as attributes too.
type entry struct{ *starlark.Dict }

func (e entry) Attr(name string) (starlark.Value, error) {
	if value, found, _ := e.Get(starlark.String(name)); found { // a string is hashable
		return value, nil
	}
	return e.Dict.Attr(name)
}

// Entry converts an entry. Its payload and result are the JSON that they hold,
// where they do, and entity is the one whose state is being rebuilt.
func (t *Thread) Entry(e *logentry.Entry, payload starlark.Value, entity string) starlark.Value {
	dict := starlark.NewDict(int(logentry.Unknown) + 1)
	set := func(key logentry.Text, value starlark.Value) { _ = dict.SetKey(t.key(key), value) } // the dict is new
	for _, m := range e.Extra {
		set(m.Key, t.Value(jsonpath.Root(m.Value)))
	}
	for f := range logentry.Unknown {
		value := payload
		if f == logentry.Result {
			value = t.Result(e)
		} else if f != logentry.Payload {
			t.scratch = e.AppendField(t.scratch[:0], f)
			value = t.Value(jsonpath.Root(t.scratch))
		}
		set(logentry.Text(f.String()), value)
	}
	set(logentry.Text("entity"), starlark.String(entity))
	return entry{dict}
}

// Result converts an entry's result: the JSON that it holds, or else its text.
func (t *Thread) Result(e *logentry.Entry) starlark.Value {
	if t.scratch = e.Result.AppendValue(t.scratch[:0]); t.decoder.IsJSON(t.scratch) {
		return t.Value(jsonpath.Root(t.scratch))
	}
	return starlark.String(t.scratch)
}
