package filter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

// A condition is one --where: a field, an operator and a literal.
type condition struct {
	field   Field
	holds   [3]bool // for a value that is less than, equal to and greater than the literal
	pattern *regexp.Regexp

	kind jsonpath.Kind // of the literal
	text []byte

	isNumber bool // the literal is a JSON number, a fraction such as 1/3, or a time
	number   jsonpath.Exact
	last     *jsonpath.Exact // the end of a time's range
}

var operators = []struct {
	symbol string
	holds  [3]bool
}{
	{"==", [3]bool{1: true}}, {"!=", [3]bool{0: true, 2: true}}, {"<=", [3]bool{true, true}}, {">=", [3]bool{1: true, 2: true}},
	{"=", [3]bool{1: true}}, {"<", [3]bool{true}}, {">", [3]bool{2: true}}, {"~", [3]bool{}},
}

func parseCondition(text string, now time.Time) (*condition, error) {
	field, rest, err := cutField(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	for _, op := range operators {
		if literal, ok := strings.CutPrefix(strings.TrimSpace(rest), op.symbol); ok {
			c := &condition{field: field, holds: op.holds}
			if op.symbol == "~" {
				c.pattern, err = regexp.Compile(strings.TrimSpace(literal))
				return c, err
			}
			return c, c.setLiteral(strings.TrimSpace(literal), now)
		}
	}
	return nil, fmt.Errorf("one of = != < <= > >= ~ must follow %s", field.Name)
}

var secondConditionRE = regexp.MustCompile(`(?i)^[=<>~]|(&&|\|\||\sand\s|\sor\s).*[=<>]`)

var groupedRE = regexp.MustCompile(`^[-+]?[\d,._ ]+$`)

var fractionRE = regexp.MustCompile(`^(-?\d+)/(\d+)$`)

func (c *condition) setLiteral(literal string, now time.Time) error {
	c.kind, c.text = jsonpath.String, []byte(literal)
	switch {
	case json.Valid(c.text):
		v := jsonpath.Root(c.text)
		c.kind, c.text = v.Kind(), v.Text()
	case len(literal) > 1 && literal[0] == '\'' && literal[len(literal)-1] == '\'':
		c.text = c.text[1 : len(literal)-1]
	case c.holds[0] != c.holds[2] && groupedRE.MatchString(literal):
		return fmt.Errorf("%s is not a JSON number; write it as 1000 or 2.5, or put it in double quotes to compare text", literal)
	case secondConditionRE.MatchString(literal):
		return fmt.Errorf("%s is not one value; repeat --where for a second condition, or put the value in double quotes", literal)
	}
	for _, outcome := range []logentry.Outcome{logentry.Succeeded, logentry.Failed} {
		if c.field.field == logentry.OutcomeField && strings.EqualFold(string(c.text), outcome.String()) {
			c.text = []byte(outcome.String())
		}
	}
	if c.field.Key == timeKey {
		m, err := parseMoment(string(c.text), now)
		c.field.field, c.kind = logentry.TimestampMs, jsonpath.Number
		c.number, c.last = jsonpath.Exact{Num: m.first, Den: 1}, &jsonpath.Exact{Num: m.last, Den: 1}
		c.isNumber = true
		return err
	}
	if c.kind == jsonpath.Number {
		c.number, c.isNumber = jsonpath.ParseExact(c.text)
	} else if m := fractionRE.FindStringSubmatch(literal); m != nil {
		c.number, c.isNumber = jsonpath.Ratio([]byte(m[1]), []byte(m[2]))
	}
	return nil
}

// matches reports whether any of the field's values in e meets the condition.
func (c *condition) matches(p *Picker, e *logentry.Entry) bool {
	return !p.Each(&c.field, e, func(v jsonpath.Value) bool { return !c.meets(v) })
}

func (c *condition) meets(v jsonpath.Value) bool {
	if c.pattern != nil {
		return c.pattern.Match(v.Text())
	}
	kind, isEquality := v.Kind(), c.holds[0] == c.holds[2]
	// A string equals only its own text: entity=7 finds "7", and not "007".
	asText := kind == jsonpath.String && isEquality
	if c.isNumber && !asText {
		if n, ok := v.Exact(); ok {
			return c.holds[1+c.compare(n)]
		}
	}
	if kind == c.kind || asText && c.isNumber {
		return c.holds[1+bytes.Compare(v.Text(), c.text)]
	}
	return isEquality && c.holds[0] // values of two types are unequal, and have no order
}

// compare says whether n is below, at or above the literal.
func (c *condition) compare(n jsonpath.Exact) int {
	order := n.Compare(c.number)
	if order > 0 && c.last != nil {
		return max(n.Compare(*c.last), 0)
	}
	return order
}
