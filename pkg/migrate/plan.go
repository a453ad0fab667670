package migrate

import (
	"fmt"
	"maps"
	"slices"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/fingerprint"
)

// plan tries a migration's steps on its shapes. A member that is dropped without
// a remove, or a path that is in neither shape, would lose data without a word.
func (m *Migration) plan() error {
	var shape *fingerprint.Shape // as the steps so far leave it
	if m.From.Shape != nil {
		var err error
		if shape, err = fingerprint.ParseShape(m.From.Shape.String()); err != nil { // a copy
			return m.node.Errorf("%v", err)
		}
	}
	for i, s := range m.steps {
		if err := s.plan(shape, m.To.Shape, m.steps[i+1:]); err != nil {
			return s.node.Errorf("%s: %v", s.verb, err)
		}
	}
	if shape != nil && m.To.Shape != nil {
		if err := carries(nil, shape, m.To.Shape); err != nil {
			return m.node.Errorf("%s: %v", m.Name, err)
		}
	}
	return nil
}

// destination returns where the value that s writes is after the later steps.
func destination(s *step, later []*step) jsonpath.Path {
	path := s.path
	if s.to != nil {
		path = s.to
	}
	for _, next := range later {
		if next.to != nil && hasPrefix(path, next.path) {
			path = slices.Concat(next.to, path[len(next.path):])
		}
	}
	return path
}

// isFollowedBy reports whether a later step with one of those verbs gets at what s writes.
func isFollowedBy(s *step, later []*step, verbs ...string) bool {
	for i, next := range later {
		if slices.Contains(verbs, next.verb) && hasPrefix(destination(s, later[:i]), next.path) {
			return true
		}
	}
	return false
}

func hasPrefix(path, prefix jsonpath.Path) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// anything stands for a value that a step has made, and that only the check of
// each payload can judge.
func anything() *fingerprint.Shape { return &fingerprint.Shape{Kind: fingerprint.Opaque} }

// opened returns the JSON of a shape, in which a rational is a struct like any other.
func opened(shape *fingerprint.Shape) *fingerprint.Shape {
	if shape = shape.Unwrap(); shape.IsRational() {
		shape, _ = fingerprint.ParseShape("(den:?i8,dp:?i8,num:?i8)") // a new one, since put changes it
	}
	return shape
}

// find returns the part of a shape that a path leads to, or nil.
func find(shape *fingerprint.Shape, path jsonpath.Path) *fingerprint.Shape {
	for _, step := range path {
		if shape == nil {
			break
		}
		switch shape = opened(shape); {
		case shape.Kind == fingerprint.Opaque:
			return anything()
		case step.InArray && shape.Kind == fingerprint.List, shape.Kind == fingerprint.Map:
			shape = shape.Elem
		case step.InArray:
			return nil
		default:
			shape = shape.Member(step.Key)
		}
	}
	return shape
}

// put gives a path another shape or, with nil, none. It makes the structs on the way.
func put(shape *fingerprint.Shape, path jsonpath.Path, value *fingerprint.Shape) error {
	step, rest := path[0], path[1:]
	shape = shape.Unwrap()
	switch *shape = *opened(shape); {
	case shape.Kind == fingerprint.Opaque:
		*shape = *anything()
	case step.InArray && shape.Elem != nil && step.Index == jsonpath.Every && len(rest) > 0:
		return put(shape.Elem, rest, value)
	case step.InArray && shape.Kind == fingerprint.List, shape.Kind == fingerprint.Map:
		if value != nil && len(rest) == 0 && step.Index == jsonpath.Every { // what befalls one element says nothing of the others
			shape.Elem = value
		}
	case step.InArray || shape.Kind != fingerprint.Struct:
		return fmt.Errorf("%s has no room for %s", shape, path)
	case len(rest) > 0:
		if shape.Member(step.Key) == nil {
			shape.Members = append(shape.Members, fingerprint.Member{Key: step.Key, Shape: &fingerprint.Shape{Kind: fingerprint.Struct}})
		}
		return put(shape.Member(step.Key), rest, value)
	default:
		shape.Members = slices.DeleteFunc(shape.Members, func(m fingerprint.Member) bool { return m.Key == step.Key })
		if value != nil {
			shape.Members = append(shape.Members, fingerprint.Member{Key: step.Key, Shape: value})
		}
	}
	return nil
}

// plan checks s, and applies it to shape. That, and the new shape to, are nil if
// they are not known.
func (s *step) plan(shape, to *fingerprint.Shape, later []*step) error {
	source, target := find(shape, s.path), find(to, destination(s, later))
	creates := s.verb == "default" || s.verb == "set" || s.verb == "compute" && !s.expr.UsesValue
	switch {
	case shape != nil && source == nil && !creates:
		return fmt.Errorf("%s is not in the old shape, as the steps before leave it", s.path)
	case to != nil && target == nil && s.verb != "remove" && !isFollowedBy(s, later, "remove") && (source == nil || s.to != nil && source.Unwrap().Kind != fingerprint.Struct):
		return fmt.Errorf("%s is not in the new shape", destination(s, nil))
	}
	if target != nil && !isFollowedBy(s, later, "convert", "map", "compute") {
		for _, value := range append(slices.Collect(maps.Values(s.values)), s.value) {
			if value != nil && target.Check(value, fingerprint.Lenient) != nil {
				return fmt.Errorf("%s does not fit %s:%s; a string that looks like a number needs quotes", value, s.path, target)
			}
		}
	}
	s.mayFloat, s.fillsNull = target != nil, target != nil && !target.MayBeAbsent()
	// An optional that was left out stays left out: a default inside it must not conjure it up.
	for n := s.anchor + 1; n < len(s.path) && s.verb != "rename"; n++ {
		was, now := find(shape, s.path[:n]), find(to, s.path[:n])
		if was != nil && was.MayBeAbsent() || shape == nil && now != nil && now.MayBeAbsent() {
			s.anchor = n
		}
	}
	if shape == nil {
		return nil
	}
	switch s.verb {
	case "remove":
		return put(shape, s.path, nil)
	case "rename":
		if err := put(shape, s.path, nil); err != nil {
			return err
		}
		if parent := find(shape, s.to[:len(s.to)-1]); parent != nil && parent.Unwrap().Member(s.to[len(s.to)-1].Key) != nil &&
			!source.MayBeAbsent() && !find(shape, s.to).MayBeAbsent() {
			return fmt.Errorf("%s is in the old shape too, and would be overwritten", s.to)
		}
		return put(shape, s.to, source)
	case "convert":
		return put(shape, s.path, map[string]*fingerprint.Shape{
			"string": {Kind: fingerprint.String}, "int": {Kind: fingerprint.Int, Size: 8}, "float": {Kind: fingerprint.Float, Size: 8}, "bool": {Kind: fingerprint.Bool},
		}[s.kind])
	case "default":
		if source != nil {
			return nil
		}
	}
	return put(shape, s.path, anything())
}

// carries fails if a value of one shape would be lost or misread as the other.
// Whether a number is in range shows only in each payload.
func carries(path jsonpath.Path, from, to *fingerprint.Shape) error {
	if from, to = from.Unwrap(), to.Unwrap(); from.IsRational() != to.IsRational() {
		from, to = opened(from), opened(to)
	}
	isNumber := func(s *fingerprint.Shape) bool { return s.Size > 0 }
	isText := func(s *fingerprint.Shape) bool {
		return s.Kind == fingerprint.String || s.Kind == fingerprint.Char || s.Kind == fingerprint.Enum || s.Name == "datetime" || s.Name == "timestamp"
	}
	isUnnamed := func(s *fingerprint.Shape) bool { return s.Kind == fingerprint.Opaque && s.Name == "" }
	switch {
	case isUnnamed(from) || isUnnamed(to), isNumber(from) && isNumber(to), isText(from) && isText(to):
		return nil
	case from.Kind == fingerprint.Opaque && to.Kind == from.Kind && from.Name != to.Name:
	case from.Kind == fingerprint.Struct && to.Kind == from.Kind:
		for _, m := range from.Members {
			at := path.With(jsonpath.Step{Key: m.Key})
			if to.Member(m.Key) == nil {
				return fmt.Errorf("%s is not in the new shape, and no step renames or removes it", at)
			}
			if err := carries(at, m.Shape, to.Member(m.Key)); err != nil {
				return err
			}
		}
		return nil
	case from.Elem != nil && to.Kind == from.Kind:
		return carries(path.With(jsonpath.Step{InArray: true, Index: jsonpath.Every}), from.Elem, to.Elem)
	case from.Kind == to.Kind, from.Kind == fingerprint.Opaque, to.Kind == fingerprint.Opaque:
		return nil
	}
	return fmt.Errorf("%s changes from %s to %s, and no step converts, maps or computes it", path, from, to)
}
