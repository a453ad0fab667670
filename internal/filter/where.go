package filter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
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

	kind   jsonpath.Kind // of the literal
	text   []byte
	number jsonpath.Decimal
	last   jsonpath.Decimal // the end of the literal's range: only a date has one

	integer   int64
	isInteger bool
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
		c.number = jsonpath.ParseDecimal(strconv.AppendInt(nil, m.first, 10))
		c.last = jsonpath.ParseDecimal(strconv.AppendInt(nil, m.last, 10))
		return err
	}
	if c.kind == jsonpath.Number {
		c.number = jsonpath.ParseDecimal(c.text)
		c.last = c.number
		n, err := strconv.ParseInt(string(c.text), 10, 64)
		c.integer, c.isInteger = n, err == nil
	}
	return nil
}

// matches reports whether any of the values meets the condition.
func (c *condition) matches(values []jsonpath.Value) bool {
	for _, v := range values {
		if c.meets(v) {
			return true
		}
	}
	return false
}

func (c *condition) meets(v jsonpath.Value) bool {
	isEquality := c.holds[0] == c.holds[2]
	switch kind := v.Kind(); {
	case c.pattern != nil:
		return c.pattern.Match(v.Text())
	case kind == jsonpath.Number && c.kind == kind:
		if c.isInteger && len(v.Raw) < 19 && v.IsInteger() {
			n, _ := strconv.ParseInt(string(v.Raw), 10, 64) // too short to overflow
			return c.holds[1+cmp.Compare(n, c.integer)]
		}
		n := jsonpath.ParseDecimal(v.Raw)
		return c.holds[1+cmp.Or(min(n.Compare(c.number), 0), max(n.Compare(c.last), 0))]
	case kind == c.kind || kind == jsonpath.String && c.kind == jsonpath.Number && isEquality: // as in entityKey=7
		return c.holds[1+bytes.Compare(v.Text(), c.text)]
	}
	return isEquality && c.holds[0] // values of two types are unequal, and have no order
}
