package stats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"jrnl/internal/filter"
	"jrnl/internal/jsonpath"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

func grouping(t *testing.T, by, sum string) Grouping {
	t.Helper()
	fields, err := filter.ParseFields(by + "," + sum)
	if err != nil {
		t.Fatal(err)
	}
	all := func() journal.Matcher { return func(*journal.Block) (bool, error) { return true, nil } }
	last := len(fields) - 1
	return Grouping{By: fields[:last], Sum: &fields[last], Top: AllGroups, NewMatcher: all}
}

func planOf(data []byte, opts segment.Options) journal.Plan {
	return journal.Stream("test", bytes.NewReader(data), journal.ReadOptions{Options: opts}).Plan(journal.Query{})
}

// rows returns each group as key, entries, failed and sum.
func rows(t *testing.T, g Grouping, data []byte, opts segment.Options) string {
	t.Helper()
	r, err := g.Run(t.Context(), planOf(data, opts))
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, group := range r.Groups {
		key, _ := json.Marshal(group.Key)
		all = append(all, fmt.Sprintf("%s %d %d %s", key, group.Entries, group.Failed, group.Sum))
	}
	return strings.Join(all, "; ")
}

func withPayloads(payloads ...string) (data []byte) {
	for _, payload := range payloads {
		data = fmt.Appendf(data, `{"actionType":"A","payload":"%s"}`+"\n", []byte(logentry.Quote(payload)))
	}
	return data
}

// The figures are DuckDB's, from a sum over DECIMAL(38,6) grouped by entityKey.
func TestSumsAgreeWithDuckDB(t *testing.T) {
	data, err := os.ReadFile("testdata/amounts.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	want := `["a"] 3 1 36893488147419103229; ["c"] 5 1 94.8; ["f"] 2 1 0; ["d"] 4 1 -79.375; ` +
		`["b"] 3 1 -18446744073709551611; ["e"] 2 0 `
	for _, opts := range []segment.Options{{}, {BlockSize: 100, Workers: 4}} {
		if got := rows(t, grouping(t, "entity", "payload.n"), data, opts); got != want {
			t.Errorf("%+v: %s", opts, got)
		}
	}
}

func TestGroups(t *testing.T) {
	legs := `{"fee":1,"legs":[{"to":"a","n":2},{"to":"b","n":-5},{"to":"a","n":4}]} {"fee":10,"legs":[]}`
	for _, c := range []struct{ name, by, sum, payloads, want string }{
		{"numbers by value", "payload.k", "payload.n", `{"k":10} {"k":10.0} {"k":1e1} {"k":"10"} {"k":-0.0} {"k":0}`,
			`[10] 3 0 ; [0] 2 0 ; ["10"] 1 0 `},
		{"strings by value", "payload.k", "payload.n", `{"k":"a"} {"k":"\u0061"} {"k":"\u0000"}`,
			`["a"] 2 0 ; ["\u0000"] 1 0 `},
		{"absent is null", "payload.k", "payload.n", `{} {"k":null} broken {"k":""}`, `[null] 3 0 ; [""] 1 0 `},
		{"keys stay apart", "payload.a,payload.b", "payload.n", `{"a":12,"b":3} {"a":1,"b":23}`,
			`[1,23] 1 0 ; [12,3] 1 0 `},
		{"the last key counts", "action", "payload.n", `{"n":1,"n":2}`, `["A"] 1 0 2`},
		{"null among numbers", "action", "payload.n[]", `{"n":[null,1]} {"n":[2,null]} {"n":["x",4]}`, `["A"] 3 0 7`},
		{"thirds", "action", "payload.n", `{"n":{"num":1,"den":3}} {"n":0.5}`, `["A"] 2 0 5/6`},
		{"a sum of elements", "action", "payload.legs[].n", legs, `["A"] 2 0 1`},
		{"each element's share", "payload.legs[].to", "payload.legs[].n", legs, `["a"] 1 0 6; ["b"] 1 0 -5; [null] 1 0 `},
		{"the entry's value once", "action,payload.legs[].to", "payload.fee", legs,
			`["A",null] 1 0 10; ["A","a"] 1 0 1; ["A","b"] 1 0 1`},
		{"two arrays", "payload.a[]", "payload.b[]", `{}`,
			"payload.a[] and payload.b[] go through different arrays, so their values cannot be paired"},
		{"a huge number", "action", "payload.n[]", `{"n":[1e999999999,1]} {"n":[1]}`,
			"payload.n[] cannot be summed exactly: " + errTooLong.Error()},
	} {
		got := rows(t, grouping(t, c.by, c.sum), withPayloads(strings.Fields(c.payloads)...), segment.Options{})
		if got != c.want {
			t.Errorf("%s: %s", c.name, got)
		}
	}
}

func TestTopOfMoreGroupsThanAWorkerKeeps(t *testing.T) {
	const groups = 5 * maxOwnNames / 2
	var data []byte
	for i := range groups + 2 {
		data = fmt.Appendf(data, `{"actionType":"A","entityKey":"%d","seq":1}`+"\n", i%groups)
	}
	g := grouping(t, "entity", "seq")
	g.Top = 3
	if got := rows(t, g, data, segment.Options{Workers: 2}); got != `["0"] 2 0 2; ["1"] 2 0 2; ["10"] 1 0 1` {
		t.Error(got)
	}
}

func TestAnEntryAllocatesNothing(t *testing.T) {
	g := grouping(t, "entity,payload.k", "payload.n")
	g.Every = Interval{ms: 1000, zone: time.UTC}
	paths, _ := g.splitPaths()
	w := newGrouper(&g, paths)
	for _, payload := range []string{`{"k":"a","n":12.5}`, `{"k": 1.50, "n":{"num":1,"den":3}}`} {
		e := &logentry.Entry{EntityKey: logentry.Quote(`a"b`), TimestampMs: 5, Payload: logentry.Quote(payload)}
		if n := testing.AllocsPerRun(100, func() { w.add(e); w.countWaiting() }); n > 0 {
			t.Errorf("%s: %v allocations", payload, n)
		}
	}
}

func TestSumAgreesWithBigRat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var sums [2]Sum
		var want big.Rat
		for range 1 + random.IntN(12) {
			x := jsonpath.Exact{Num: int64(random.Uint64()) >> (8 * random.IntN(8)), Den: 1}
			if random.IntN(3) == 0 {
				x.Den += random.Int64() >> (1 + 15*random.IntN(5))
			}
			want.Add(&want, big.NewRat(x.Num, x.Den))
			if err := sums[random.IntN(2)].add(x); err != nil {
				t.Fatal(err)
			}
		}
		if sums[0].merge(&sums[1]) != nil || sums[0].settle() != nil || sums[0].rat().Cmp(&want) != 0 {
			t.Fatalf("got %s, want %s", &sums[0], &want)
		}
	}
}

func TestDenominatorsAreBounded(t *testing.T) {
	var s Sum
	for den := range int64(5000) {
		if s.addShort(1, 1<<60+den) != nil {
			return
		}
	}
	t.Errorf("the denominator has %d bits", s.spilled.den.BitLen())
}
