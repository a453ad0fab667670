package fingerprint_test

import (
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"jrnl/pkg/fingerprint"
)

func conformance(t testing.TB) (rows [][]string) {
	data, err := os.ReadFile("../../testdata/conformance/shapes.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		rows = append(rows, strings.Split(line, "\t"))
	}
	return rows
}

func parse(text string) *fingerprint.Shape {
	s, err := fingerprint.ParseShape(text)
	if err != nil {
		log.Fatal(err)
	}
	return s
}

func TestConformance(t *testing.T) {
	for _, row := range conformance(t) {
		s := parse(row[0])
		if got, want := fmt.Sprint(s, " ", s.Fingerprint(2), " ", s.Fingerprint(1)), strings.Join(row[1:], " "); got != want {
			t.Errorf("%s gives %s, want %s", row[0], got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	for shape, cases := range map[string][2]string{ // what fits, and what does not
		"i1":                {`-128 127`, `128 -129 1.0 1e1 "1" null`},
		"u8":                {`0 18446744073709551615`, `-1 18446744073709551616`},
		"i8":                {`-9223372036854775808`, `9223372036854775808`},
		"e1":                {`"Red" 255 -1`, `256 true`},
		"f4":                {`1 1.5e38`, `1e39 "1"`},
		"c":                 {`"" "a"`, `"é" 1`},
		"?b":                {`null true`, `0`},
		"{i4>[s]}":          {`{} {"-7":["a"]}`, `{"a":[]} {"1":[1]} [] {"":[]}`},
		"x{rational}":       {`{} {"num":1,"den":3}`, `null {"num":0.5} 1`},
		"x{quantity.g.3}":   {`null {"num":1}`, `"1g"`},
		"x{timestamp}":      {`null "2026-10-01T12:00:00.000Z" "2026-10-01T12:00:00"`, `"2026-10-01" "2026-13-01T12:00:00"`},
		"x{tagged.acct:u1}": {`1`, `"1" null`},
		"(a:i4,b:?s,c:x)":   {`{"a":1} {"a":1,"b":null,"c":[{}]}`, `{} {"a":1,"d":2} {"a":"x","a":1}`},
	} {
		for i, payloads := range cases {
			for payload := range strings.FieldsSeq(payloads) {
				if err := parse(shape).Check([]byte(payload), fingerprint.Exact); (err == nil) != (i == 0) {
					t.Errorf("%s against %s: %v", payload, shape, err)
				}
			}
		}
	}
}

func FuzzParseShape(f *testing.F) {
	for _, row := range conformance(f) {
		f.Add(row[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := fingerprint.ParseShape(text)
		if err != nil {
			return
		}
		if again, err := fingerprint.ParseShape(s.String()); err != nil || again.String() != s.String() || len(fingerprint.Compare(s, again)) > 0 {
			t.Fatalf("%q is written as %q, which reads as %v, %v", text, s, again, err)
		}
	})
}

func ExampleCompare() {
	old, current := parse("(memo:s, amountCents:i8, legs:[(n:i4)])"), parse("(amountMinor:i8,currency:s,legs:[(n:i8)],memo:s)")
	changes := fingerprint.Compare(old, current)
	for _, c := range changes {
		fmt.Println(c)
	}
	fmt.Println(fingerprint.Judge(changes), parse("(state:s, count:i4)").Fingerprint(fingerprint.Scheme))
	// Output:
	// legs[].n was retyped from i4 to i8
	// amountCents was likely renamed to amountMinor
	// currency:s was added
	// breaking 2:8c38bd160c0cf832
}
