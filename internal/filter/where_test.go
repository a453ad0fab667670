package filter

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

func meets(t *testing.T, e *logentry.Entry, where string) bool {
	t.Helper()
	c, err := parseCondition(where, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return c.matches(&Picker{}, e)
}

func TestNumbersInEveryForm(t *testing.T) {
	for _, c := range []struct{ value, holds, fails string }{
		{`"100"`, `=100 >=100 >20 <1e3 !=100.0 <"20"`, `>100 =1e2 !=100`},
		{`"007"`, `=007 !=7 >=7 <=7 >6.5`, `=7 >7`},
		{`"-12.50"`, `<-12 >=-12.5 =-12.50`, `=-12.5 >0`},
		{`"+18446744073709551617"`, `>18446744073709551616`, `>18446744073709551617`},
		{`"12 kg"`, `!=12`, `>1 <100`},
		{`""`, `!=0`, `>=0 <=0`},
		{`"2026/11"`, `>2026/10 =2026/11`, `<2026/10`},
		{`7`, `=7 =7.0 =14/2 <1e999999999999`, `=007 ="7"`},
		{`{"num":5,"den":2,"dp":0}`, `=2.5 =25e-1 =5/2 >2 <3 >1e-999999999999`, `!=2.5 =5 =3`},
		{`{"num":1,"den":3}`, `=1/3 >0.33333333333333333 >0.3333333333333333333333 <0.34`, `=0.33 =1/0`},
		{`{"num":1,"den":-4}`, `=-0.25 <-0.2 >-0.3`, `>0`},
		{`{"num":-9223372036854775808,"den":-9223372036854775807}`, `>1 <1.000000000000000001`, `=1`},
		{`{"num":4}`, `=4`, `>4`},
		{`{"dp":2}`, `=0`, `>0`},
		{`{}`, `!=0`, `=0 >=0`},
		{`{"num":1,"den":0}`, `!=1`, `>0 <=0`},
		{`{"num":1,"street":2}`, `!=1`, `=1`},
		{`{"num":"1"}`, `!=1`, `=1`},
	} {
		e := &logentry.Entry{Payload: logentry.Quote(`{"n":` + c.value + `}`)}
		for want, conditions := range map[bool]string{true: c.holds, false: c.fails} {
			for condition := range strings.FieldsSeq(conditions) {
				if meets(t, e, "payload.n"+condition) != want {
					t.Errorf("%s %s should be %v", c.value, condition, want)
				}
			}
		}
	}
}

func TestAHugeArrayIsNotCollected(t *testing.T) {
	e := &logentry.Entry{Payload: logentry.Quote(`{"a":[` + strings.Repeat("1,", 500_000) + `2]}`)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := meets(t, e, "payload.a[]=2")
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !found || used > 4*uint64(len(e.Payload)) {
		t.Errorf("found is %v, with %d bytes", found, used)
	}
}

// Whatever the short cut answers, the general way answers too.
func FuzzStoredMember(f *testing.F) {
	for _, payload := range []string{
		`{"a":1,"a":-2.5}`, `{"b":{"a":1},"c":[[],{},"x",true,null]}`, `{"a":"x\"y"}`, `{"a":1,"\u0061":2}`, `{}`,
		`{"a":"\\","b":"\n\t"}`, `{"a":"\x"}`, `{"a":"\"}`, `{"a":"\ud800"}`,
		`{"a":01}`, `{"a":1,}`, `{"a":1}x`, `{"a":1.}`, `{"a":-}`, `{"a":[1,]}`, `{"a":tru}`, `{"a":"`, "{\"a\":\"\n\"}",
	} {
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		got, ok := storedMember(logentry.Quote(payload), "a")
		if !ok {
			return
		}
		if !new(logentry.Decoder).IsJSON([]byte(payload)) {
			t.Fatal("taken for JSON")
		}
		if want, _ := jsonpath.Root([]byte(payload)).Get("a"); got.String() != string(want.Raw) {
			t.Fatalf("got %s, want %s", got, want.Raw)
		}
	})
}
