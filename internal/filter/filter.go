// Package filter selects entries, and picks values out of them.
package filter

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"jrnl/internal/exit"
	"jrnl/internal/jsonpath"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A Spec is filters as the user wrote them, by the names in Options. It is also
// the query of a URL.
type Spec map[string][]string

// An Option is one kind of filter.
type Option struct {
	Name, Usage string
	field       logentry.Field // for one that compares a text field
}

// Options returns every kind of filter. A word in backquotes names the value.
func Options() []Option {
	return []Option{
		{"model", "only entries of this model `TYPE` (repeat for or)", logentry.ModelType},
		{"entity", "only entries of this entity `KEY` (repeat for or)", logentry.EntityKey},
		{"action", "only entries of this action `TYPE` (repeat for or)", logentry.ActionType},
		{"principal", "only entries by this `NAME` (repeat for or)", logentry.Principal},
		{"stamp", "only entries with this schema `FINGERPRINT` (repeat for or)", logentry.Schema},
		{"caused-by", "only entries with this causalParentId `ID` (repeat for or)", logentry.CausalParentID},
		{"idempotency-key", "only entries with this idempotency `KEY` (repeat for or)", logentry.IdempotencyKey},
		{"outcome", "only entries with this `OUTCOME`: succeeded or failed", logentry.Unknown},
		{"since", "only entries from this `TIME` on: 2026-10-01, 14:00, yesterday, 3h (see --tz)", logentry.Unknown},
		{"until", "only entries up to this `TIME`; a date includes all of that day", logentry.Unknown},
		{"grep", "only entries with a text value that matches this `REGEX`", logentry.Unknown},
		{"where", "only entries that meet this `CONDITION`, as 'payload.amountCents>=500' (repeat for and)", logentry.Unknown},
	}
}

// A Filter is a compiled Spec.
type Filter struct {
	// Query has the filters by which a plan can be narrowed.
	journal.Query

	patterns   []pattern
	conditions []*condition
}

// CompileStored is Compile for a Spec that was accepted at the time now, perhaps by a release
// that took any digits for milliseconds.
func (s Spec) CompileStored(now time.Time) (*Filter, error) {
	zone, err := s.zone()
	if err != nil {
		return nil, err
	}
	now = now.In(zone)
	f := &Filter{Query: journal.Query{Values: map[logentry.Field][]string{}}}
	options := Options()
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if name == zoneKey {
			continue
		}
		i := slices.IndexFunc(options, func(o Option) bool { return o.Name == name })
		if i < 0 {
			return nil, exit.Usage.New("there is no filter called %q", name)
		}
		if field := options[i].field; field != logentry.Unknown {
			f.Values[field] = s[name]
		}
		for _, value := range s[name] {
			if err := f.add(name, value, now); err != nil {
				return nil, exit.Usage.New("--%s: %w", name, err)
			}
		}
	}
	if since, until := f.Span(); since > until {
		return nil, exit.Usage.New("--since is later than --until")
	}
	return f, nil
}

func (f *Filter) add(name, value string, now time.Time) (err error) {
	switch name {
	case "outcome":
		i := slices.Index([]string{"succeeded", "failed"}, strings.ToLower(value))
		if i < 0 {
			return exit.Usage.New("%q is neither succeeded nor failed", value)
		}
		f.Values[logentry.OutcomeField] = append(f.Values[logentry.OutcomeField], logentry.Outcome(i).String())
	case "since":
		var m moment
		m, err = parseMoment(value, now)
		f.Since = time.UnixMilli(m.first)
	case "until":
		var m moment
		m, err = parseMoment(value, now)
		f.Until = time.UnixMilli(m.last)
	case "grep":
		var p pattern
		if p.Regexp, err = regexp.Compile(value); err == nil {
			// A prefix that needs no escape must stand in the stored text too.
			prefix, _ := p.LiteralPrefix()
			if p.prefix = logentry.Quote(prefix); string(p.prefix) != prefix {
				p.prefix = nil
			}
		}
		f.patterns = append(f.patterns, p)
	case "where":
		var c *condition
		c, err = parseCondition(value, now)
		f.conditions = append(f.conditions, c)
	}
	return err
}

// Timed reports whether f limits the time.
func (f *Filter) Timed() bool { return !f.Since.IsZero() || !f.Until.IsZero() }

type matcher struct {
	*Filter
	inQuery func(*logentry.Entry) bool
	picker  Picker
	text    []byte
}

// NewMatcher returns a function, for one goroutine, that reports whether the entry
// in b.Line passes every filter.
func (f *Filter) NewMatcher() journal.Matcher {
	m := &matcher{Filter: f, inQuery: f.Matcher()}
	return func(b *journal.Block) (bool, error) { return m.match(b.Line.Text, &b.Line.Entry), nil }
}

func (m *matcher) match(line []byte, e *logentry.Entry) bool {
	if !m.inQuery(e) {
		return false
	}
	for _, c := range m.conditions {
		if !c.matches(&m.picker, e) {
			return false
		}
	}
	for _, p := range m.patterns {
		if m.grep(p, line, e) {
			return true
		}
	}
	return len(m.patterns) == 0
}

type pattern struct {
	*regexp.Regexp
	prefix []byte
}

// grep looks at each text value, and at the strings inside one that holds JSON.
func (m *matcher) grep(p pattern, line []byte, e *logentry.Entry) bool {
	if !bytes.Contains(line, p.prefix) && !logentry.Text(line).Respelled() {
		return false
	}
	for f := range logentry.Unknown {
		text := e.Text(f)
		if text == nil || len(*text) == 0 {
			continue
		}
		if m.text = text.AppendValue(m.text[:0]); p.Match(m.text) {
			return true
		}
		if (f == logentry.Payload || f == logentry.Result) && m.picker.decoder.IsJSON(m.text) && p.matchStrings(jsonpath.Root(m.text), 0) {
			return true
		}
	}
	return slices.ContainsFunc(e.Extra, func(extra logentry.Member) bool { return p.matchStrings(jsonpath.Root(extra.Value), 0) })
}

func (p pattern) matchStrings(v jsonpath.Value, depth int) bool {
	const maxDepth = 32 // each level reads its content again
	if kind := v.Kind(); kind != jsonpath.Object && kind != jsonpath.Array || depth == maxDepth {
		return p.Match(v.Text())
	}
	for m := range v.Members() {
		if p.matchStrings(m.Value, depth+1) {
			return true
		}
	}
	return false
}
