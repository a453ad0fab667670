package replay

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/journal"
)

// A Step is what one action did to one entity.
type Step struct {
	Model       string   `json:"model"`
	Entity      string   `json:"entity"`
	Action      string   `json:"action"`
	Path        string   `json:"path"`
	Line        int64    `json:"line"`
	TimestampMs int64    `json:"timestampMs"`
	Changes     []Change `json:"changes"`
}

// A Change is one value of the state that is new, gone or different.
type Change struct {
	Path string          `json:"path"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}

func (s *shard) trace(e *entity, at journal.Position, before []byte) error {
	after, err := s.stateOf(e)
	if err != nil {
		return err
	}
	changes := diff([]Change{}, nil, jsonpath.Root(before), jsonpath.Root(after))
	return s.Trace(&Step{s.Model, e.name, s.entry.ActionType.String(), at.Path, at.Line, s.entry.TimestampMs, changes})
}

func diff(changes []Change, path jsonpath.Path, from, to jsonpath.Value) []Change {
	if bytes.Equal(from.Raw, to.Raw) {
		return changes
	}
	if from.Raw == nil || to.Raw == nil || from.Kind() != to.Kind() || to.Kind() != jsonpath.Object && to.Kind() != jsonpath.Array {
		return append(changes, Change{path.String(), from.Raw, to.Raw})
	}
	each := func(v jsonpath.Value, visit func(jsonpath.Step, jsonpath.Value)) {
		i := 0
		for m := range v.Members() {
			if i++; m.Key == nil {
				visit(jsonpath.Step{InArray: true, Index: i - 1}, m.Value)
			} else {
				visit(jsonpath.Step{Key: m.Key.String()}, m.Value)
			}
		}
	}
	old := map[jsonpath.Step]jsonpath.Value{}
	each(from, func(step jsonpath.Step, v jsonpath.Value) { old[step] = v })
	each(to, func(step jsonpath.Step, v jsonpath.Value) {
		changes = diff(changes, path.With(step), old[step], v)
		delete(old, step)
	})
	each(from, func(step jsonpath.Step, _ jsonpath.Value) {
		changes = diff(changes, path.With(step), old[step], jsonpath.Value{})
	})
	return changes
}

// A Divergence is the first entry at which the model and the application disagree about an entity.
type Divergence struct {
	journal.Position
	Entity, Action, Cause string

	order []int64
}

func (d Divergence) Error() string {
	return fmt.Sprintf("%s: %s diverges at this %s: %s", d.Position, d.Entity, d.Action, d.Cause)
}

// compare returns how what a function returned differs from the recorded result, or "".
func (s *shard) compare(result starlark.Value) string {
	if result == starlark.None || len(s.entry.Result) == 0 {
		return ""
	}
	recorded := s.thread.Result(&s.entry)
	dict, isDict := result.(*starlark.Dict)
	if !isDict {
		s.checked++
		return difference("the result", result, recorded)
	}
	for key, value := range dict.Entries() {
		var was starlark.Value
		if fields, ok := recorded.(*starlark.Dict); ok {
			if v, found, _ := fields.Get(key); found { // it is a key already
				was = v
			}
		} else if recorded == starlark.String(s.entry.Result.Value()) {
			return "" // the application may record what is not JSON
		}
		s.checked++
		if cause := difference(key.String(), value, was); cause != "" {
			return cause
		}
	}
	return ""
}

// difference shows only numbers and booleans, since text may be a secret.
func difference(what string, computed, recorded starlark.Value) string {
	if recorded == nil {
		return fmt.Sprintf("the recorded result has no %s", what)
	}
	if equal, err := starlark.EqualDepth(computed, recorded, 1000); equal && err == nil {
		return ""
	}
	show := func(v starlark.Value) string {
		switch v.(type) {
		case starlark.Int, starlark.Float, starlark.Bool, starlark.NoneType:
			return v.String()
		}
		return "a " + v.Type()
	}
	return fmt.Sprintf("%s is %s by the model, and was recorded as %s", what, show(computed), show(recorded))
}
