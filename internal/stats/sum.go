package stats

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"jrnl/internal/jsonpath"
)

// A Sum is an exact total. It stays in two int64s until they would overflow. The
// zero value is the sum of no numbers, which is not the same as 0.
type Sum struct {
	num, den int64
	spilled  *fraction // is added to num/den
}

// A fraction is never reduced. So den is the least common multiple of all that were
// added, and whether it passes maxDenominatorBits does not depend on their order.
type fraction struct{ num, den big.Int }

// maxDenominatorBits is enough for every denominator from 1 to 40,000 in one sum.
const maxDenominatorBits = 1 << 16

var (
	errTooLong      = fmt.Errorf("a number has more than %d digits before or after its point", jsonpath.MaxDigits)
	errDenominators = errors.New("the rationals have too many different denominators")
)

// IsEmpty reports whether no number was added.
func (s *Sum) IsEmpty() bool { return s.den == 0 && s.spilled == nil }

func (s *Sum) add(x jsonpath.Exact) error {
	if x.Den != 0 {
		return s.addShort(x.Num, x.Den)
	}
	num, den, ok := x.Fraction()
	if !ok {
		return errTooLong
	}
	return s.spill(num, den)
}

func (s *Sum) addShort(num, den int64) error {
	if s.den != 0 && s.tryAdd(num, den) {
		return nil
	}
	err := s.spillShort()
	s.num, s.den = num, den
	return err
}

// tryAdd changes nothing if the result would overflow.
func (s *Sum) tryAdd(num, den int64) bool {
	have := s.num
	if den != s.den {
		common := gcd(den, s.den)
		var haveFits, numFits, denFits bool
		have, haveFits = multiply(have, den/common)
		num, numFits = multiply(num, s.den/common)
		den, denFits = multiply(den, s.den/common)
		if !haveFits || !numFits || !denFits {
			return false
		}
	}
	total := have + num
	if overflows := (total > have) != (num > 0); overflows {
		return false
	}
	s.num, s.den = total, den
	return true
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// multiply takes a factor above 0.
func multiply(n, factor int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(max(n, -n)), uint64(factor))
	return n * factor, high == 0 && low <= math.MaxInt64
}

func (s *Sum) spillShort() error {
	num, den := s.num, s.den
	if den == 0 {
		return nil
	}
	s.num, s.den = 0, 0
	return s.spill(big.NewInt(num), big.NewInt(den))
}

// spill may change its arguments.
func (s *Sum) spill(num, den *big.Int) error {
	if s.spilled == nil {
		s.spilled = &fraction{}
		s.spilled.den.Set(den)
	}
	f := s.spilled
	if f.den.Cmp(den) != 0 {
		var common, factor big.Int
		common.GCD(nil, nil, &f.den, den)
		num.Mul(num, factor.Quo(&f.den, &common))
		f.num.Mul(&f.num, factor.Quo(den, &common))
		f.den.Mul(&f.den, &factor)
	}
	f.num.Add(&f.num, num)
	if f.den.BitLen() > maxDenominatorBits {
		return errDenominators
	}
	return nil
}

// merge adds other, and uses it up.
func (s *Sum) merge(other *Sum) error {
	if other.spilled != nil {
		if err := s.spill(&other.spilled.num, &other.spilled.den); err != nil {
			return err
		}
	}
	if other.den == 0 {
		return nil
	}
	return s.addShort(other.num, other.den)
}

// settle leaves the whole total in one of the two forms, as the methods below need it.
func (s *Sum) settle() error {
	if s.spilled == nil {
		return nil
	}
	return s.spillShort()
}

func (s *Sum) rat() *big.Rat {
	if s.spilled != nil {
		return new(big.Rat).SetFrac(&s.spilled.num, &s.spilled.den)
	}
	return big.NewRat(s.num, s.den)
}

// compare puts an empty sum below all others.
func (s *Sum) compare(other *Sum) int {
	switch {
	case s.den != 0 && other.den != 0:
		return jsonpath.Exact{Num: s.num, Den: s.den}.Compare(jsonpath.Exact{Num: other.num, Den: other.den})
	case s.IsEmpty() && other.IsEmpty():
		return 0
	case s.IsEmpty():
		return -1
	case other.IsEmpty():
		return 1
	}
	return s.rat().Cmp(other.rat())
}

// String writes a decimal if one is exact, and else a fraction such as 1/3. An empty sum is "".
func (s *Sum) String() string {
	switch {
	case s.IsEmpty():
		return ""
	case s.den == 1:
		return strconv.FormatInt(s.num, 10)
	}
	return ratText(s.rat())
}

func ratText(r *big.Rat) string {
	if places, exact := r.FloatPrec(); exact {
		return r.FloatString(places)
	}
	return r.String()
}

// MarshalJSON writes a decimal as a number, a fraction as a string, and an empty sum as null.
func (s *Sum) MarshalJSON() ([]byte, error) {
	switch text := s.String(); {
	case text == "":
		return []byte("null"), nil
	case strings.Contains(text, "/"):
		return strconv.AppendQuote(nil, text), nil
	default:
		return []byte(text), nil
	}
}
