package fingerprint

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/jsonpath"
)

// A FitError says where a payload departs from a shape. It quotes no value.
type FitError struct {
	Cause string
	path  jsonpath.Path // from the inside out
}

func (e *FitError) Error() string {
	path := append(slices.Clone(e.path), jsonpath.Step{Key: "payload"})
	slices.Reverse(path)
	return path.String() + " " + e.Cause
}

// A Strictness says what a check makes of keys that only the payload or only the shape has.
type Strictness int

// The strictnesses.
const (
	// Lenient allows both, as the producer's reader does.
	Lenient Strictness = iota
	// NoRename refuses an object that has one of each, as a renamed member leaves them.
	NoRename
	// Exact allows only an absent optional.
	Exact
)

// Check returns a *FitError unless the types and ranges in payload, which must be
// valid JSON, suit the shape.
func (s *Shape) Check(payload []byte, strictness Strictness) error {
	if err := s.check(jsonpath.Root(payload), strictness); err != nil {
		return err
	}
	return nil
}

// IsRational reports whether the JSON of s is an object with num, den and dp.
func (s *Shape) IsRational() bool {
	return s.Kind == Opaque && (s.Name == "rational" || strings.HasPrefix(s.Name, "quantity."))
}

var rational = &Shape{Kind: Struct, Members: []Member{
	{"num", &Shape{Kind: Int, Size: 8}}, {"den", &Shape{Kind: Int, Size: 8}}, {"dp", &Shape{Kind: Int, Size: 8}},
}}

func (s *Shape) check(v jsonpath.Value, strictness Strictness) *FitError {
	kind := v.Kind()
	fits := false
	switch {
	case kind == jsonpath.Null && s.MayBeAbsent():
		return nil
	case s.Kind == Optional || s.Kind == Opaque && s.Elem != nil:
		return s.Elem.check(v, strictness)
	case s.Kind == Struct && kind == jsonpath.Object:
		return s.checkMembers(v, strictness)
	case s.Kind == List && kind == jsonpath.Array, s.Kind == Map && kind == jsonpath.Object:
		return s.checkElements(v, strictness)
	case s.IsRational():
		if kind == jsonpath.Object {
			return rational.check(v, Lenient)
		}
	case s.Kind == Opaque:
		fits = s.Name != "datetime" && s.Name != "timestamp" || kind == jsonpath.String && IsDateTime(v.Text())
	case kind == jsonpath.Number:
		fits = s.holdsNumber(v)
	case kind == jsonpath.String:
		fits = s.Kind == String || s.Kind == Enum || s.Kind == Char && len(v.Text()) <= 1
	case kind == jsonpath.Bool:
		fits = s.Kind == Bool
	}
	if fits {
		return nil
	}
	return &FitError{Cause: fmt.Sprintf("is %s that does not fit %s", kind, s)}
}

// IsDateTime reports whether text is a time as the producer writes it.
func IsDateTime(text []byte) bool {
	if len(text) < 19 || text[10] != 'T' {
		return false
	}
	_, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(string(text), "Z"))
	return err == nil
}

func (s *Shape) holdsNumber(v jsonpath.Value) bool {
	switch {
	case s.Kind == Float:
		_, err := strconv.ParseFloat(string(v.Raw), 8*s.Size)
		return err == nil || s.Size > 8
	case s.Kind != Int && s.Kind != Uint && s.Kind != Enum || !v.IsInteger() || len(v.Raw) > 40:
		return false
	}
	if len(v.Raw) <= 2*s.Size && (s.Kind != Uint || v.Raw[0] != '-') { // too few digits to be out of range
		return true
	}
	n, _ := new(big.Int).SetString(string(v.Raw), 10)
	if n.Sign() < 0 {
		return s.Kind != Uint && n.Not(n).BitLen() < 8*s.Size
	}
	return n.BitLen() < 8*s.Size || s.Kind != Int && n.BitLen() == 8*s.Size
}

func (s *Shape) checkElements(v jsonpath.Value, strictness Strictness) *FitError {
	i := 0
	for m := range v.Members() {
		step := jsonpath.Step{InArray: true, Index: i}
		if i++; s.Kind == Map {
			step = jsonpath.Step{Key: "*"}
			key := jsonpath.Value{Raw: m.Key.Value()}
			if k := s.Key.Unwrap(); (k.Kind == Int || k.Kind == Uint) && (strings.Trim(string(key.Raw), "-") == "" || !k.holdsNumber(key)) {
				return &FitError{Cause: fmt.Sprintf("has a key that does not fit %s", k)}
			}
		}
		if err := s.Elem.check(m.Value, strictness); err != nil {
			err.path = append(err.path, step)
			return err
		}
	}
	return nil
}

func (s *Shape) checkMembers(v jsonpath.Value, strictness Strictness) *FitError {
	var extra []byte
	for m := range v.Members() {
		key := m.Key.Value()
		if member := s.Member(string(key)); member == nil {
			extra = key
		} else if err := member.check(m.Value, strictness); err != nil {
			err.path = append(err.path, jsonpath.Step{Key: string(key)})
			return err
		}
	}
	if strictness == Lenient || strictness == NoRename && extra == nil {
		return nil
	}
	var causes []string
	if extra != nil {
		causes = append(causes, fmt.Sprintf("has the key %.60q, which is not in the shape", extra))
	}
	for _, m := range s.Members {
		if _, ok := v.Get(m.Key); !ok && (extra != nil || !m.Shape.MayBeAbsent()) {
			return &FitError{Cause: strings.Join(append(causes, "lacks "+m.Key), ", and ")}
		}
	}
	if strictness == Exact && extra != nil {
		return &FitError{Cause: causes[0]}
	}
	return nil
}
