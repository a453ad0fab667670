// Package script runs Starlark on payloads. Code has no clock, randomness or I/O,
// and a limit on its steps. Integers stay exact, and keys keep their order.
package script

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"go.starlark.net/starlark"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

// A Converter turns JSON into Starlark values. It serves one goroutine.
type Converter struct {
	keys map[string]starlark.Value // so that a key is allocated once
}

// Value converts valid JSON.
func (c *Converter) Value(v jsonpath.Value) starlark.Value {
	switch v.Kind() {
	case jsonpath.Null:
		return starlark.None
	case jsonpath.Bool:
		return starlark.Bool(v.Raw[0] == 't')
	case jsonpath.String:
		return starlark.String(v.Text())
	case jsonpath.Array:
		var items []starlark.Value
		for m := range v.Members() {
			items = append(items, c.Value(m.Value))
		}
		return starlark.NewList(items)
	case jsonpath.Object:
		dict := new(starlark.Dict)
		for m := range v.Members() {
			_ = dict.SetKey(c.key(m.Key), c.Value(m.Value)) // a string is hashable, and the dict is new
		}
		return dict
	}
	if !v.IsInteger() {
		f, _ := strconv.ParseFloat(string(v.Raw), 64) // infinite if it is out of range
		return starlark.Float(f)
	}
	if n, err := strconv.ParseInt(string(v.Raw), 10, 64); err == nil {
		return starlark.MakeInt64(n)
	}
	n, _ := new(big.Int).SetString(string(v.Raw), 10)
	return starlark.MakeBigInt(n)
}

func (c *Converter) key(text logentry.Text) starlark.Value {
	key, ok := c.keys[string(text)]
	if !ok {
		if c.keys == nil || len(c.keys) > 1000 {
			c.keys = map[string]starlark.Value{}
		}
		key = starlark.String(text.Value())
		c.keys[string(text)] = key
	}
	return key
}

// AppendJSON appends a value as JSON. A float always has a fraction or an exponent.
func AppendJSON(dst []byte, v starlark.Value) ([]byte, error) { return appendJSON(dst, v, 0) }

func appendJSON(dst []byte, v starlark.Value, depth int) (_ []byte, err error) {
	if depth > logentry.MaxDepth {
		return nil, errors.New("a value holds itself, or is nested too deep for JSON")
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return append(dst, "null"...), nil
	case starlark.Bool:
		return strconv.AppendBool(dst, bool(v)), nil
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return strconv.AppendInt(dst, n, 10), nil
		}
		return append(dst, v.String()...), nil
	case starlark.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return nil, errors.New("JSON has no form for an infinite or undefined number")
		}
		return append(dst, v.String()...), nil
	case starlark.String:
		return logentry.AppendString(dst, []byte(v)), nil
	case *starlark.Dict:
		return appendDict(dst, v, depth)
	case entry:
		return appendDict(dst, v.Dict, depth)
	case starlark.Sequence:
		dst = append(dst, '[')
		first := len(dst)
		for item := range starlark.Elements(v) {
			if dst, err = appendJSON(append(dst, ","[:min(len(dst)-first, 1)]...), item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	}
	return nil, fmt.Errorf("JSON has no form for a %s", v.Type())
}

func appendDict(dst []byte, dict *starlark.Dict, depth int) (_ []byte, err error) {
	dst = append(dst, '{')
	first := len(dst)
	for key, value := range dict.Entries() {
		text, ok := starlark.AsString(key)
		if n, isInt := key.(starlark.Int); isInt {
			_, clashes, _ := dict.Get(starlark.String(n.String())) // a string is hashable
			text, ok = n.String(), !clashes
		}
		if !ok {
			return nil, fmt.Errorf("JSON has no form for a key that is a %s, or that repeats another as text", key.Type())
		}
		dst = logentry.AppendString(append(dst, ","[:min(len(dst)-first, 1)]...), []byte(text))
		if dst, err = appendJSON(append(dst, ':'), value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
