package jsonpath

import (
	"bytes"
	"cmp"
	"math/big"
	"math/bits"
	"strconv"
)

// An Exact is the number that a value stands for. Nearly all are Num/Den, with
// Den above 0. Where that would take more than 18 digits, Den is 0.
type Exact struct {
	Num, Den int64

	long *longExact
}

// A longExact is a numerator of any size, over a denominator above 0.
type longExact struct {
	num Decimal
	den *big.Int
}

// shortDigits is how many digits always fit an int64.
const shortDigits = 18

// Exact returns the number that v is or holds: a JSON number, a string that
// ParseExact reads, or a rational. It may keep a view into v.
func (v Value) Exact() (Exact, bool) {
	if v.Raw[0] == '{' {
		return v.rational()
	}
	return ParseExact(v.Text())
}

var defaultNum, defaultDen = []byte("0"), []byte("1")

// rational reads the producer's {"num":1,"den":3,"dp":2}, where dp only says how to
// display it. Any key may be missing, but an empty object is not taken for 0.
func (v Value) rational() (Exact, bool) {
	num, den, isEmpty := defaultNum, defaultDen, true
	for m := range v.Members() {
		switch {
		case !m.IsInteger():
			return Exact{}, false
		case m.Is("num"):
			num = m.Raw
		case m.Is("den"):
			den = m.Raw
		case !m.Is("dp"):
			return Exact{}, false
		}
		isEmpty = false
	}
	if isEmpty {
		return Exact{}, false
	}
	return Ratio(num, den)
}

// Ratio returns the quotient of two integers, each of which must be digits after
// an optional minus. It fails if den is 0.
func Ratio(num, den []byte) (Exact, bool) {
	n, _ := ParseExact(num)
	d, _ := ParseExact(den)
	if n.Den == 1 && d.Den == 1 {
		if d.Num < 0 {
			return Exact{Num: -n.Num, Den: -d.Num}, true
		}
		return Exact{Num: n.Num, Den: d.Num}, d.Num != 0
	}
	long := &longExact{num: n.widened().num}
	long.den, _ = new(big.Int).SetString(string(den), 10)
	long.num.Sign *= long.den.Sign()
	return Exact{long: long}, long.den.Abs(long.den).Sign() != 0
}

// ParseExact reads a JSON number, which may also have a leading + or leading zeros.
func ParseExact(text []byte) (Exact, bool) {
	sign := int64(1)
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	num, digits := takeDigits(0, text)
	if digits == 0 {
		return Exact{}, false
	}
	den, rest := int64(1), text[digits:]
	if len(rest) > 0 && rest[0] == '.' {
		var places int
		if num, places = takeDigits(num, rest[1:]); places == 0 {
			return Exact{}, false
		}
		for range min(places, shortDigits) {
			den *= 10
		}
		digits, rest = digits+places, rest[1+places:]
	}
	if len(rest) == 0 && digits <= shortDigits {
		return Exact{Num: sign * num, Den: den}, true
	}
	if len(rest) > 0 && !isExponent(rest) {
		return Exact{}, false
	}
	long := &longExact{ParseDecimal(text), one}
	long.num.Sign *= int(sign)
	return Exact{long: long}, true
}

var one = big.NewInt(1)

// takeDigits appends the leading digits of text to n, which may overflow, and counts them.
func takeDigits(n int64, text []byte) (int64, int) {
	for i, c := range text {
		if c-'0' > 9 {
			return n, i
		}
		n = 10*n + int64(c-'0')
	}
	return n, len(text)
}

func isExponent(text []byte) bool {
	if len(text) < 2 || text[0] != 'e' && text[0] != 'E' {
		return false
	}
	if text = text[1:]; text[0] == '-' || text[0] == '+' {
		text = text[1:]
	}
	_, digits := takeDigits(0, text)
	return digits > 0 && digits == len(text)
}

func (x Exact) widened() *longExact {
	if x.long != nil {
		return x.long
	}
	return &longExact{ParseDecimal(strconv.AppendInt(nil, x.Num, 10)), big.NewInt(x.Den)}
}

// Compare orders two numbers by value.
func (x Exact) Compare(y Exact) int {
	if x.long != nil || y.long != nil {
		a, b := x.widened(), y.widened()
		return a.num.times(b.den).Compare(b.num.times(a.den))
	}
	sign := cmp.Compare(x.Num, 0)
	if x.Den == y.Den || sign != cmp.Compare(y.Num, 0) {
		return cmp.Compare(x.Num, y.Num)
	}
	xHigh, xLow := bits.Mul64(uint64(max(x.Num, -x.Num)), uint64(y.Den))
	yHigh, yLow := bits.Mul64(uint64(max(y.Num, -y.Num)), uint64(x.Den))
	return sign * cmp.Or(cmp.Compare(xHigh, yHigh), cmp.Compare(xLow, yLow))
}

// times multiplies by a factor above 0. It never expands the exponent, which may be huge.
func (d Decimal) times(factor *big.Int) Decimal {
	if d.Sign == 0 || factor.Cmp(one) == 0 {
		return d
	}
	product, _ := new(big.Int).SetString(string(d.Digits), 10)
	digits := product.Mul(product, factor).Append(nil, 10)
	return Decimal{d.Sign, bytes.TrimRight(digits, "0"), d.Point + int64(len(digits)-len(d.Digits))}
}

// MaxDigits bounds the numbers that Fraction writes out: 1e999999999 would fill the memory.
const MaxDigits = 1000

// Fraction returns x as two integers, with den above 0, unless it has more than
// MaxDigits on either side of the point.
func (x Exact) Fraction() (num, den *big.Int, ok bool) {
	long := x.widened()
	d := long.num
	places := int64(len(d.Digits)) - d.Point
	if d.Point > MaxDigits || places > MaxDigits {
		return nil, nil, false
	}
	num, _ = new(big.Int).SetString("0"+string(d.Digits), 10)
	num.Mul(num, big.NewInt(int64(d.Sign)))
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(places, -places)), nil)
	if places > 0 {
		return num, scale.Mul(scale, long.den), true
	}
	return num.Mul(num, scale), new(big.Int).Set(long.den), true
}
