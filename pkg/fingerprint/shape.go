package fingerprint

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is the deepest level that a shape describes. Whatever lies below is x.
const MaxDepth = 8

// A Kind is the character with which a shape's text begins.
type Kind byte

// The kinds.
const (
	Bool     Kind = 'b'
	Char     Kind = 'c'
	Int      Kind = 'i'
	Uint     Kind = 'u'
	Enum     Kind = 'e'
	Float    Kind = 'f'
	String   Kind = 's'
	Optional Kind = '?'
	Map      Kind = '{'
	List     Kind = '['
	Struct   Kind = '('
	Opaque   Kind = 'x'
)

// A Shape is the structure of a payload, or of a part of one.
type Shape struct {
	Kind    Kind
	Size    int    // in bytes, of a number or an enum
	Name    string // of an opaque type, if it has one
	Key     *Shape // of a map
	Elem    *Shape // what an optional, list, map or named type holds
	Members []Member
}

// A Member is one field of a struct.
type Member struct {
	Key   string
	Shape *Shape
}

// Member returns the shape of a struct's member, or nil.
func (s *Shape) Member(key string) *Shape {
	for _, m := range s.Members {
		if m.Key == key {
			return m.Shape
		}
	}
	return nil
}

// Unwrap returns the shape of the JSON itself, without the optionals and tags around it.
func (s *Shape) Unwrap() *Shape {
	for s.Kind == Optional || s.Kind == Opaque && s.Elem != nil {
		s = s.Elem
	}
	return s
}

// MayBeAbsent reports whether the producer leaves out, or writes as null, an empty value of this shape.
func (s *Shape) MayBeAbsent() bool {
	if s.Kind == Opaque && s.Elem != nil {
		return s.Elem.MayBeAbsent()
	}
	return s.Kind == Optional || s.Kind == Opaque && s.Name != "rational" && s.Name != "datetime"
}

// String returns the text that is hashed: members sorted, and no spaces.
func (s *Shape) String() string { return s.text(Scheme, 0) }

// MarshalText returns the same as String.
func (s *Shape) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *Shape) text(scheme, depth int) string {
	if depth > MaxDepth {
		return "x"
	}
	switch s.Kind {
	case Int, Uint, Enum, Float:
		return string(s.Kind) + strconv.Itoa(s.Size)
	case Optional:
		return "?" + s.Elem.text(scheme, depth+1)
	case List:
		return "[" + s.Elem.text(scheme, depth+1) + "]"
	case Map:
		return "{" + s.Key.text(scheme, depth+1) + ">" + s.Elem.text(scheme, depth+1) + "}"
	case Struct:
		members := make([]string, len(s.Members))
		for i, m := range s.Members {
			members[i] = m.Key + ":" + m.Shape.text(scheme, depth+1)
		}
		slices.Sort(members)
		return "(" + strings.Join(members, ",") + ")"
	case Opaque:
		if scheme > 1 && s.Elem != nil {
			return "x{" + s.Name + ":" + s.Elem.text(scheme, depth+1) + "}"
		} else if scheme > 1 && s.Name != "" {
			return "x{" + s.Name + "}"
		}
	}
	return string(s.Kind)
}

// A SyntaxError says where the text of a shape goes wrong.
type SyntaxError struct {
	Column int
	Cause  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("bad shape at character %d: %s", e.Column, e.Cause)
}

// ParseShape reads a shape. Spaces and the order of members do not matter.
func ParseShape(text string) (*Shape, error) {
	p := &parser{text: text}
	s := p.shape(0)
	if p.skipSpace(); p.at < len(text) {
		p.fail("the shape has ended, but the text goes on")
	}
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

// After its first failure a parser stays at the end of its text.
type parser struct {
	text string
	at   int
	err  *SyntaxError
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = &SyntaxError{p.at + 1, fmt.Sprintf(format, args...)}
	}
	p.at = len(p.text)
}

func (p *parser) skipSpace() { p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], " \t\r\n")) }

func (p *parser) accept(token string) bool {
	if p.skipSpace(); !strings.HasPrefix(p.text[p.at:], token) {
		return false
	}
	p.at += len(token)
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("%s belongs here", token)
	}
}

func (p *parser) name(what, ends string) string {
	size := strings.IndexAny(p.text[p.at:], ends)
	if size < 0 {
		size = len(p.text) - p.at
	}
	name := strings.TrimSpace(p.text[p.at:][:size])
	if name == "" {
		p.fail("%s belongs here", what)
		return ""
	}
	p.at += size
	return name
}

var scalarRE = regexp.MustCompile(`^(?:[bcsx]|[iue](?:1|2|4|8|16)|f(?:2|4|8|12|16))\b`)

func (p *parser) shape(depth int) *Shape {
	s := new(Shape)
	switch {
	case depth > 100:
		p.fail("it is nested more than 100 deep")
	case p.accept("?"):
		s.Kind, s.Elem = Optional, p.shape(depth+1)
	case p.accept("["):
		s.Kind, s.Elem = List, p.shape(depth+1)
		p.expect("]")
	case p.accept("{"):
		s.Kind, s.Key = Map, p.shape(depth+1)
		p.expect(">")
		s.Elem = p.shape(depth + 1)
		p.expect("}")
	case p.accept("("):
		s.Kind, s.Members = Struct, p.members(depth)
	default:
		word := scalarRE.FindString(p.text[p.at:])
		if word == "" {
			p.fail("a type belongs here: b, c, s, i4, i8, u8, e4, f8, ?T, [T], {K>V}, (key:T) or x{name}")
			break
		}
		s.Kind, p.at = Kind(word[0]), p.at+len(word)
		s.Size, _ = strconv.Atoi(word[1:]) // 0 for none
		if s.Kind == Opaque && p.accept("{") {
			for s.Name = p.name("a name", ":}"); p.accept("::"); {
				s.Name += "::" + p.name("a name", ":}")
			}
			if p.accept(":") {
				s.Elem = p.shape(depth + 1)
			}
			p.expect("}")
		}
	}
	if depth > MaxDepth {
		return &Shape{Kind: Opaque}
	}
	return s
}

func (p *parser) members(depth int) (members []Member) {
	if p.accept(")") {
		return nil
	}
	seen := map[string]bool{}
	for more := true; more; more = p.accept(",") {
		key := p.name("a key", ":,()")
		if seen[key] {
			p.fail("the key %s is there twice", key)
		}
		p.expect(":")
		seen[key], members = true, append(members, Member{key, p.shape(depth + 1)})
	}
	p.expect(")")
	return members
}
