package infer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"jrnl/pkg/fingerprint"
)

// A maker makes up shapes, each type as likely as any other, and payloads of them.
type maker struct{ *rand.Rand }

var scalars = strings.Fields("b c s i1 i2 i4 i8 u1 u2 u4 u8 e1 e4 f4 f8 x{rational} x{datetime} x{timestamp}")

func (m maker) shape(depth int) string {
	switch n := m.IntN(20); {
	case depth == 0 || n == 0 && depth == 1:
		var members []string
		for _, key := range m.Perm(26)[:1+m.IntN(8-5*depth)] {
			members = append(members, fmt.Sprintf("%cKey:%s", 'a'+key, m.shape(depth+1)))
		}
		return "(" + strings.Join(members, ",") + ")"
	case n < 4:
		return "?" + scalars[m.IntN(len(scalars)-1)]
	case n < 6 && depth < 3:
		return "[" + m.shape(depth+1) + "]"
	case n == 6 && depth < 3:
		return "{" + []string{"s", "i4"}[m.IntN(2)] + ">" + m.shape(2) + "}"
	}
	return scalars[m.IntN(len(scalars))]
}

// value keeps numbers small, so that their ranges give nothing away.
func (m maker) value(s *fingerprint.Shape) string {
	var parts []string
	switch s.Kind {
	case fingerprint.Struct:
		for _, member := range s.Members {
			if !member.Shape.MayBeAbsent() || m.IntN(3) > 0 {
				parts = append(parts, `"`+member.Key+`":`+m.value(member.Shape))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	case fingerprint.List:
		for range m.IntN(3) {
			parts = append(parts, m.value(s.Elem))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case fingerprint.Map:
		return fmt.Sprintf(`{"%s%d":%s}`, "k"[:1-min(s.Key.Size, 1)], m.IntN(50), m.value(s.Elem))
	case fingerprint.Optional:
		return m.value(s.Elem)
	case fingerprint.Opaque:
		if s.Name == "rational" {
			return `{"num":1,"den":3,"dp":2}`
		}
		return `"2026-10-01T12:00:00.000Z"`
	case fingerprint.Float:
		return fmt.Sprint(float64(m.IntN(9)) / 2)
	case fingerprint.Bool:
		return "true"
	case fingerprint.Char:
		return `"a"`
	case fingerprint.String:
		return `"text"`
	}
	return fmt.Sprint(m.IntN(100))
}

func TestRecoversRandomShapes(t *testing.T) {
	const shapes = 200
	m, recovered := maker{rand.New(rand.NewPCG(1, 2))}, 0
	for range shapes {
		want, err := fingerprint.ParseShape(m.shape(0))
		if err != nil {
			t.Fatal(err)
		}
		var o Observation
		for range 30 {
			payload := []byte(m.value(want))
			if err := want.Check(payload, fingerprint.Exact); err != nil {
				t.Fatalf("%s: %s: %v", want, payload, err)
			}
			o.Add(payload)
		}
		switch got, confirmed := Recover(&o, want.Stamps()[0], Thorough); {
		case confirmed && got.String() != want.String():
			t.Errorf("confirmed %s for %s", got, want)
		case confirmed:
			recovered++
		default:
			t.Logf("missed %s", want)
		}
		if _, confirmed := Recover(&o, fmt.Sprintf("2:%016x", m.Uint64()), Quick); confirmed {
			t.Errorf("confirmed a random stamp for %s", want)
		}
	}
	if t.Logf("recovered %d of %d", recovered, shapes); recovered < shapes*95/100 {
		t.Fail()
	}
}
