package jsonpath

import (
	"bytes"
	"cmp"
	"strconv"
)

// A Decimal is a JSON number, exactly: Sign × 0.Digits × 10^Point.
type Decimal struct {
	Sign   int
	Digits []byte // with no zero at either end
	Point  int64
}

// ParseDecimal reads a valid JSON number.
func ParseDecimal(number []byte) Decimal {
	d := Decimal{Sign: 1}
	if number[0] == '-' {
		d.Sign, number = -1, number[1:]
	}
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		d.Point, _ = strconv.ParseInt(string(number[e+1:]), 10, 60) // saturates
		number = number[:e]
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	digits := append(whole[:len(whole):len(whole)], fraction...)
	significant := bytes.TrimLeft(digits, "0")
	if len(significant) == 0 {
		return Decimal{}
	}
	d.Digits = bytes.TrimRight(significant, "0")
	d.Point += int64(len(whole) - (len(digits) - len(significant)))
	return d
}

// Compare orders two numbers by value.
func (d Decimal) Compare(other Decimal) int {
	if d.Sign != other.Sign {
		return cmp.Compare(d.Sign, other.Sign)
	}
	return d.Sign * cmp.Or(cmp.Compare(d.Point, other.Point), bytes.Compare(d.Digits, other.Digits))
}
