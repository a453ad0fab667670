package jsonpath

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	const doc = ` {"a": {"b": 1, "b": 1.10 }, "a*": 2, "0": [ [3, 4], [] ,[5]], "x.y": "z", "\u0071": 1e400, "": null} `
	for text, want := range map[string]string{
		`a.b`: `1.10`, `a*`: `2`, `0[][]`: `3 4 5`, `0[2][0]`: `5`, `0.0`: ``, `a[0]`: ``, `"x.y"`: `"z"`, `q`: `1e400`, `""`: `null`, `q.r`: ``,
	} {
		path, err := Parse(text)
		var got []string
		for _, v := range path.Find(nil, Root([]byte(doc))) {
			got = append(got, doc[v.Start:v.End()])
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s finds %q (%v), want %s", text, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{`a.b[][2]."c.\"d"`, `[].a`, `a..b`, `a[`, `"`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := Parse(text); err == nil {
			if again, err := Parse(path.String()); err != nil || !slices.Equal(path, again) {
				t.Fatalf("%q is written as %q, which reads as %v, %v", text, path, again, err)
			}
		}
	})
}

func FuzzDecimal(f *testing.F) {
	for _, pair := range [][2]string{{"1.10", "11e-1"}, {"-0", "0.0"}, {"9007199254740993", "9007199254740992"}, {"-0.05", "-0.5"}, {"100", "99.9"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		x, okX := new(big.Rat).SetString(a)
		y, okY := new(big.Rat).SetString(b)
		if !okX || !okY || !json.Valid([]byte(a)) || !json.Valid([]byte(b)) {
			t.Skip()
		}
		if got := ParseDecimal([]byte(a)).Compare(ParseDecimal([]byte(b))); got != x.Cmp(y) {
			t.Fatalf("comparing %s with %s gives %d", a, b, got)
		}
	})
}
