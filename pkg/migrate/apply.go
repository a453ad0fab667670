package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"

	"go.starlark.net/starlark"

	"jrnl/internal/jsonpath"
	"jrnl/internal/script"
	"jrnl/pkg/logentry"
)

// apply appends the payload as the step leaves it.
func (s *step) apply(dst []byte, payload jsonpath.Value, thread *script.Thread) ([]byte, error) {
	switch s.verb {
	case "rename":
		return s.rename(dst, payload)
	case "remove":
		return s.path.Remove(dst, payload)
	case "convert":
		return s.path.Map(dst, payload, s.convert)
	case "map":
		return s.path.Map(dst, payload, s.lookUp)
	}
	rest := s.path[s.anchor:]
	return s.path[:s.anchor].Map(dst, payload, func(dst []byte, parent jsonpath.Value) (_ []byte, err error) {
		found, value := rest.Find(make([]jsonpath.Value, 0, 1), parent), s.value
		if len(found) > 0 && s.verb == "default" && (!s.fillsNull || found[0].Kind() != jsonpath.Null) || len(found) == 0 && s.anchor > 0 && parent.Kind() == jsonpath.Null {
			return append(dst, parent.Raw...), nil
		}
		if s.verb == "compute" {
			if value, err = s.compute(found, payload, thread); value == nil {
				return append(dst, parent.Raw...), err
			}
		}
		if len(found) == 0 {
			return rest.Insert(dst, parent, value)
		}
		return rest.Map(dst, parent, func(dst []byte, _ jsonpath.Value) ([]byte, error) { return append(dst, value...), nil })
	})
}

func (s *step) rename(dst []byte, payload jsonpath.Value) ([]byte, error) {
	if last := len(s.path) - 1; slices.Equal(s.path[:last], s.to[:len(s.to)-1]) {
		return s.path[:last].Map(dst, payload, func(dst []byte, parent jsonpath.Value) ([]byte, error) {
			return parent.Rename(dst, s.path[last].Key, s.to[last].Key)
		})
	}
	from, to := s.path[s.anchor:], s.to[s.anchor:]
	return s.path[:s.anchor].Map(dst, payload, func(dst []byte, element jsonpath.Value) ([]byte, error) {
		found := from.Find(nil, element)
		if len(found) == 0 {
			return append(dst, element.Raw...), nil
		}
		without, err := from.Remove(nil, element)
		if err != nil {
			return nil, err
		}
		return to.Insert(dst, jsonpath.Root(without), found[0].Raw)
	})
}

func (s *step) lookUp(dst []byte, v jsonpath.Value) ([]byte, error) {
	if value, ok := s.values[string(v.Text())]; ok {
		return append(dst, value...), nil
	}
	if v.Kind() == jsonpath.Null {
		return append(dst, v.Raw...), nil
	}
	return nil, fmt.Errorf("it is %s that is not among the values", v.Kind())
}

// compute returns the new value, or nil to leave things as they are.
func (s *step) compute(found []jsonpath.Value, payload jsonpath.Value, thread *script.Thread) ([]byte, error) {
	var value, whole starlark.Value = starlark.None, starlark.None
	if len(found) > 0 {
		value = thread.Value(found[0])
	} else if s.expr.UsesValue {
		return nil, nil
	}
	if s.expr.UsesPayload {
		whole = thread.Value(payload)
	}
	result, err := thread.Call(s.expr.Func, value, whole)
	if failure, ok := errors.AsType[*script.Error](err); ok {
		return nil, errors.New(failure.Cause)
	} else if err != nil || result == starlark.None && len(found) == 0 {
		return nil, err
	}
	if _, wasInt := value.(starlark.Int); wasInt && result.Type() == "float" && !s.mayFloat {
		return nil, errors.New("an integer would become a float; // divides integers")
	}
	return script.AppendJSON(nil, result)
}

var integerRE = regexp.MustCompile(`^[-+]?\d{1,40}$`)

func (s *step) convert(dst []byte, v jsonpath.Value) ([]byte, error) {
	kind, text := v.Kind(), v.Text()
	switch {
	case kind == jsonpath.Null, kind == jsonpath.String && s.kind == "string":
		return append(dst, v.Raw...), nil
	case kind == jsonpath.Object || kind == jsonpath.Array:
	case s.kind == "string":
		return logentry.AppendString(dst, text), nil
	case s.kind == "bool":
		if value, ok := map[string]string{"true": "true", "1": "true", "false": "false", "0": "false"}[string(text)]; ok {
			return append(dst, value...), nil
		}
	case kind == jsonpath.Bool:
		return append(dst, map[byte]byte{'t': '1', 'f': '0'}[text[0]]), nil
	case integerRE.Match(text):
		n, _ := new(big.Int).SetString(string(text), 10)
		if _, accuracy := n.Float64(); s.kind == "int" || accuracy == big.Exact {
			return n.Append(dst, 10), nil
		}
	case json.Valid(text) && (text[0] == '-' || text[0]-'0' <= 9) && text[len(text)-1]-'0' <= 9:
		if s.kind == "float" {
			return append(dst, text...), nil
		}
		switch d := jsonpath.ParseDecimal(text); {
		case d.Sign == 0:
			return append(dst, '0'), nil
		case int64(len(d.Digits)) <= d.Point && d.Point <= 40:
			dst = append(append(dst, "-"[:max(-d.Sign, 0)]...), d.Digits...)
			return append(dst, bytes.Repeat([]byte("0"), int(d.Point)-len(d.Digits))...), nil
		}
	}
	return nil, fmt.Errorf("it is %s that cannot become %s without loss", kind, s.kind)
}
