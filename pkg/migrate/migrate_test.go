package migrate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

// apply takes a payload through a set's first migration.
func apply(set *migrate.Set, payload string) (string, error) {
	m, gate := set.Migrations[0], &migrate.Gate{Set: set}
	e := &logentry.Entry{ModelType: logentry.Quote(m.Model), ActionType: logentry.Quote(m.Action), Schema: logentry.Quote(m.From.Stamp), Payload: logentry.Quote(payload)}
	after, err := gate.Payload(gate.Route(e), e)
	return string(after), err
}

func setOf(from, to, steps string) string {
	return fmt.Sprintf("migrations:\n- action: A\n  from: %q\n  to: %q\n  steps: [%s]", from, to, steps)
}

const one, two = "2:0000000000000001", "2:0000000000000002"

var stepCases = []struct{ steps, before, after string }{ // after starts with ! for an error
	{`rename: {from: a, to: b}`, ` { "x" : 1, "a" : 1.10, "a":2 } `, ` { "x" : 1, "b" : 1.10, "b":2 } `},
	{`rename: {from: a, to: b}`, `{"b":1}`, `{"b":1}`},
	{`rename: {from: a, to: b}`, `{"a":1,"b":2}`, `!b is there already`},
	{`rename: {from: "legs[].a", to: "legs[].m.n"}`, `{"legs":[{"a":1,"z":0},{},{"m":{"k":1},"a":2}]}`, `{"legs":[{"z":0,"m":{"n":1}},{},{"m":{"k":1,"n":2}}]}`},
	{`rename: {from: a, to: a.b}`, `{"a":1}`, `{"a":{"b":1}}`},
	{`rename: {from: a, to: s.b}`, `{"a":1,"s":5}`, `!cannot be put into a number`},
	{`rename: {from: '"a.b"', to: '"<0>"'}`, `{"a":{"b":1},"a.b":2}`, `{"a":{"b":1},"<0>":2}`},
	{`rename: {from: "m[].a", to: "m[].b"}`, `{"m":{"x":{"a":1}}}`, `{"m":{"x":{"b":1}}}`},
	{`remove: a`, `{"a":1, "b":2, "a":3}`, `{"b":2}`},
	{`remove: "xs[1]", remove: "xs[5]"`, `{"xs":[1, 2, 3]}`, `{"xs":[1, 3]}`},
	{`default: {path: a, value: 01234}, default: {path: b, value: 1.10}, default: {path: 0, value: 2026-10-01}`, `{}`, `{"a":"01234","b":1.10,"0":"2026-10-01"}`},
	{`default: {path: a, value: 1}`, `{"a":null}`, `{"a":null}`},
	{`set: {path: "xs[].a", value: {k: [no, "1", null]}}`, `{"xs":[{"a":1},null]}`, `{"xs":[{"a":{"k":["no","1",null]}},null]}`},
	{`convert: {path: "[]", to: int}`, `["18446744073709551615",2.0,-1.5e1,true,null]`, `[18446744073709551615,2,-15,1,null]`},
	{`convert: {path: a, to: int}`, `{"a":1.5}`, `!without loss`},
	{`convert: {path: a, to: float}`, `{"a":9007199254740993}`, `!without loss`},
	{`convert: {path: "[]", to: string}`, `[1.10,false,"x"]`, `["1.10","false","x"]`},
	{`convert: {path: "[]", to: bool}`, `[1,"false"]`, `[true,false]`},
	{`map: {path: "[]", values: {1: Red, old: 2}}`, `[1,"old"]`, `["Red",2]`},
	{`map: {path: a, values: {1: Red}}`, `{"a":"hunter2"}`, `!not among the values`},
	{`compute: {path: a, expr: value * 10 + payload.get("b")}`, `{"a":1844674407370955161,"b":5,"c":1e400}`, `{"a":18446744073709551615,"b":5,"c":1e400}`},
	{`compute: {path: a, expr: value + 1}, compute: {path: n, expr: len(payload)}`, `{"b":5}`, `{"b":5,"n":1}`},
	{`compute: {path: a, expr: value / 2}`, `{"a":4}`, `!would become a float`},
	{`compute: {path: a, expr: int(value)}`, `{"a":"hunter2"}`, `!invalid literal`},
	{`compute: {path: a, expr: "{}[value]"}`, `{"a":"hunter2"}`, `!a key is not in`},
}

func TestSteps(t *testing.T) {
	for _, c := range stepCases {
		set, err := migrate.Parse("set.yaml", []byte(setOf(one, two, c.steps)))
		if err != nil {
			t.Fatal(err)
		}
		got, err := apply(set, c.before)
		if cause, fails := strings.CutPrefix(c.after, "!"); fails != (err != nil) || !fails && got != c.after ||
			fails && (!strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s on %s gives %s, %v; want %s", c.steps, c.before, got, err, c.after)
		}
	}
}

func TestShapesGuideAndCheckSteps(t *testing.T) {
	set, err := migrate.Parse("set.yaml", []byte(setOf("(home:?(city:s),n:i8)", "(home:?(city:s,land:s),n:i1)", `default: {path: home.land, value: DE}`)))
	if err != nil {
		t.Fatal(err)
	}
	for before, want := range map[string]string{`{"n":1}`: `{"n":1}`, `{"home":{}}`: `{"home":{"land":"DE"}}`, `{"n":300}`: ``} {
		if got, err := apply(set, before); got != want {
			t.Errorf("%s gives %s, %v", before, got, err)
		}
	}
}

func TestSensibleSetsLoad(t *testing.T) {
	for text, change := range map[string][2]string{
		setOf("(m:{s>(a:i4)})", "(m:{s>(b:i4)})", `rename: {from: "m[].a", to: "m[].b"}`): {`{"m":{"k":{"a":1}}}`, `{"m":{"k":{"b":1}}}`},
		setOf("(p:(n:i8))", "(p:x{rational})", `rename: {from: p.n, to: p.num}`):          {`{"p":{"n":1}}`, `{"p":{"num":1}}`},
		setOf("(a:?i4)", "(a:i4)", `default: {path: a, value: 0}`):                        {`{"a":null}`, `{"a":0}`},
		setOf("(id:x{ns::Id})", "(id:x{ns::Id})", ``) + "\n  toModel: N":                  {`{}`, `{}`},
	} {
		set, err := migrate.Parse("set.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := apply(set, change[0]); got != change[1] {
			t.Errorf("%s\ngives %s, %v", text, got, err)
		}
	}
}

func TestFaultsAreFoundAtLoad(t *testing.T) {
	const hop = "\n- {action: A, from: '(%s:s)', to: '(%s:s)', steps: [rename: {from: %[1]s, to: %[2]s}]}"
	for text, want := range map[string]string{
		setOf("(a:s)", "(b:s)", ``):                                             ":2: A: a is not in the new shape, and no step renames",
		setOf("(a:s)", "(b:s)", `renme: {from: a, to: b}`):                      `:5: unknown step "renme"`,
		setOf("(a:s)", "(b:s)", `rename: {form: a, to: b}`):                     `:5: unknown key "form"`,
		setOf("(a:s)", "(b:s)", `rename: {from: A, to: b}`):                     ":5: rename: A is not in the old shape",
		setOf("(a:s)", "(b:s)", `rename: {from: a, to: c}`):                     ":5: rename: c is not in the new shape",
		setOf("(a:s,b:s)", "(b:s)", `rename: {from: a, to: b}`):                 "would be overwritten",
		setOf("(a:s)", "(a:i4)", ``):                                            "a changes from s to i4",
		setOf("(m:x{quantity.g.3})", "(m:x{quantity.kg.3})", ``):                "m changes from",
		setOf("(l:[(a:s)])", "(l:[()])", ``):                                    "l[].a is not in the new shape",
		setOf("()", "(a:i4)", `default: {path: a, value: x}`):                   `"x" does not fit a:i4`,
		setOf("(p:(n:i8,d:i8))", "(p:x{rational})", ``):                         "p.d is not in the new shape",
		setOf("(m:{s>(a:i4)})", "(m:{s>(b:i4)})", ``):                           "m[].a is not in the new shape",
		setOf("(a:int)", two, ``):                                               ":3: bad shape at character 4",
		setOf(one, two, `compute: {path: a, expr: valu}`):                       "undefined: valu",
		setOf(one, two, `TODO: why`):                                            "needs a decision: why",
		"migrations:" + fmt.Sprintf(hop, "a", "b") + fmt.Sprintf(hop, "b", "a"): "cycle",
		"migrations:" + fmt.Sprintf(hop, "a", "b") + fmt.Sprintf(hop, "a", "c"): ":3: there are two ways out",
		"migrations:\n\t- x":                                                    ":2: not valid YAML",
	} {
		_, err := migrate.Parse("set.yaml", []byte(text))
		if _, isTyped := errors.AsType[*migrate.FileError](err); !isTyped || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %s", text, err, want)
		}
	}
}

// FuzzSet holds that any set either fails to load, or turns JSON into JSON or an error.
func FuzzSet(f *testing.F) {
	for _, c := range stepCases {
		f.Add(setOf(one, two, c.steps), c.before)
		f.Add(setOf("(a:i8,legs:[(a:s)])", "(b:?i8,legs:[(m:(n:s))])", c.steps), c.before)
	}
	f.Fuzz(func(t *testing.T, text, payload string) {
		set, err := migrate.Parse("set.yaml", []byte(text))
		if err != nil || len(set.Migrations) == 0 || !json.Valid([]byte(payload)) {
			return
		}
		if after, err := apply(set, payload); err == nil && !json.Valid([]byte(after)) {
			t.Fatalf("%s becomes %s", payload, after)
		}
	})
}

func ExampleGate() {
	set, err := migrate.Parse("set.yaml", []byte(`
migrations:
  - action: Deposit
    from: "(amountCents:i8,memo:s)"
    to: "(amountMinor:i8,memo:s)"
    steps:
      - rename: {from: amountCents, to: amountMinor}`))
	line := []byte(`{"actionType":"Deposit","payload":"{\"amountCents\":500}","schema":"2:821c7650a597bbdd"}`)
	var e logentry.Entry
	if err := errors.Join(err, new(logentry.Decoder).Decode(line, &e)); err != nil {
		log.Fatal(err)
	}
	gate := migrate.Gate{Set: set}
	route := gate.Route(&e)
	payload, err := gate.Payload(route, &e)
	fmt.Println(route.Status, string(payload), err)
	// Output: migrated {"amountMinor":500} <nil>
}

func BenchmarkGate(b *testing.B) {
	set, err := migrate.Parse("set.yaml", []byte(setOf("(amountCents:i8,memo:s)", "(amountMinor:i8,memo:s)", `rename: {from: amountCents, to: amountMinor}`)))
	line := []byte(`{"actionType":"A","payload":"{\"amountCents\":500,\"memo\":\"rent for the flat\"}","schema":"2:821c7650a597bbdd"}`)
	var e logentry.Entry
	err = errors.Join(err, new(logentry.Decoder).Decode(line, &e))
	gate, out := migrate.Gate{Set: set}, []byte(nil)
	for b.Loop() {
		if err != nil {
			b.Fatal(err)
		}
		out, err = gate.AppendLine(out[:0], gate.Route(&e), line, &e)
	}
}
