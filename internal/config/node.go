package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/width"

	"jrnl/pkg/logentry"
	"jrnl/pkg/rulefile"
)

// A Node is a value in a file. The zero Node is an absent one.
type Node struct {
	node *yaml.Node
	file string
}

func (n Node) child(c *yaml.Node) Node {
	if c.Alias != nil {
		c = c.Alias
	}
	return Node{c, n.file}
}

// Where returns the file and line.
func (n Node) Where() string { return fmt.Sprintf("%s:%d", n.file, n.node.Line) }

// Errorf blames the node's line.
func (n Node) Errorf(format string, args ...any) error {
	return &rulefile.Error{File: n.file, Line: n.node.Line, Cause: fmt.Sprintf(format, args...)}
}

// IsSet reports whether the node is present.
func (n Node) IsSet() bool { return n.node != nil }

// IsMap reports whether the node is a mapping.
func (n Node) IsMap() bool { return n.IsSet() && n.node.Kind == yaml.MappingNode }

// IsNull reports whether the node is absent, empty or null.
func (n Node) IsNull() bool { return !n.IsSet() || n.node.Tag == "!!null" }

// Text returns a scalar as it is written, or "" for an absent node.
func (n Node) Text() (string, error) {
	switch {
	case n.IsNull():
		return "", nil
	case n.node.Kind != yaml.ScalarNode:
		return "", n.Errorf("one piece of text belongs here; put it in quotes if it starts with [ or {")
	}
	return n.node.Value, nil
}

// Bool returns true or false, and false for an absent node.
func (n Node) Bool() (value bool, err error) {
	if n.IsSet() && (n.node.Kind != yaml.ScalarNode || n.node.Decode(&value) != nil) {
		return false, n.Errorf("true or false belongs here")
	}
	return value, nil
}

// List returns the items of a sequence, and none for an absent node.
func (n Node) List() (items []Node, err error) {
	if n.IsNull() {
		return nil, nil
	}
	if n.node.Kind != yaml.SequenceNode {
		return nil, n.Errorf("a list belongs here, with - before each item")
	}
	for _, c := range n.node.Content {
		items = append(items, n.child(c))
	}
	return items, nil
}

// A Pair is one entry of a mapping.
type Pair struct {
	Name       string
	Key, Value Node
}

// Pairs returns the entries of a mapping, in order. A repeated key is an error.
func (n Node) Pairs() (pairs []Pair, err error) {
	if !n.IsMap() {
		return nil, n.Errorf("keys with values belong here, as in key: value")
	}
	seen := map[string]bool{}
	for entry := range slices.Chunk(n.node.Content, 2) {
		key := n.child(entry[0])
		switch {
		case key.node.Tag == "!!merge":
			return nil, key.Errorf("merging with << is not supported; an alias can stand for a whole value")
		case key.node.Kind != yaml.ScalarNode:
			return nil, key.Errorf("a key must be plain text")
		case seen[key.node.Value]:
			return nil, key.Errorf("%s is given twice", key.node.Value)
		}
		seen[key.node.Value] = true
		pairs = append(pairs, Pair{key.node.Value, key, n.child(entry[1])})
	}
	return pairs, nil
}

// Fields returns the values of a mapping that has only the keys named. A name
// that ends in ! must be there.
func (n Node) Fields(names ...string) (map[string]Node, error) {
	pairs, err := n.Pairs()
	if err != nil {
		return nil, err
	}
	fields := map[string]Node{}
	for _, p := range pairs {
		if !slices.Contains(names, p.Name) && !slices.Contains(names, p.Name+"!") {
			return nil, p.Key.Errorf("unknown key %q; the keys here are %s", p.Name, strings.ReplaceAll(strings.Join(names, ", "), "!", ""))
		}
		fields[p.Name] = p.Value
	}
	for _, name := range names {
		if name, required := strings.CutSuffix(name, "!"); required && !fields[name].IsSet() {
			return nil, n.Errorf("the key %s is missing", name)
		}
	}
	return fields, nil
}

// AppendJSON appends the node as JSON. A number keeps its spelling, and what JSON
// would not read as a number, such as 01234 or 2026-10-01, is a string.
func (n Node) AppendJSON(dst []byte) (_ []byte, err error) {
	text := []byte(n.node.Value)
	switch {
	case n.IsMap():
		pairs, err := n.Pairs()
		dst = append(dst, '{')
		for i := 0; i < len(pairs) && err == nil; i++ {
			dst = logentry.AppendString(append(dst, ","[:min(i, 1)]...), []byte(pairs[i].Name))
			dst, err = pairs[i].Value.AppendJSON(append(dst, ':'))
		}
		return append(dst, '}'), err
	case n.node.Kind == yaml.SequenceNode:
		dst = append(dst, '[')
		for i := 0; i < len(n.node.Content) && err == nil; i++ {
			dst, err = n.child(n.node.Content[i]).AppendJSON(append(dst, ","[:min(i, 1)]...))
		}
		return append(dst, ']'), err
	case n.IsNull():
		return append(dst, "null"...), nil
	case n.node.Tag == "!!bool":
		return append(dst, strings.ToLower(n.node.Value)...), nil
	case n.node.Style == 0 && json.Valid(text):
		return append(dst, text...), nil
	}
	return logentry.AppendString(dst, text), nil
}

// Alike reports whether two names differ at most in case, width and punctuation,
// as a name does from a slip in typing it.
func Alike(a, b string) bool {
	letters := func(s string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, width.Fold.String(s))
	}
	return strings.EqualFold(letters(a), letters(b))
}
