package keyset

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
)

func TestSetIsExactAndSmall(t *testing.T) {
	const n = 900_000 // just after every page has split, the worst case
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var s Set
	key := make([]byte, 0, 20)
	for _, isNew := range []bool{true, false} {
		for i := range int64(n) {
			h := Of(strconv.AppendInt(key, i, 10))
			if s.Has(h) == isNew || s.Add(h) != isNew {
				t.Fatalf("key %d: want new = %v", i, isNew)
			}
		}
	}
	runtime.ReadMemStats(&after)
	if perKey := (after.TotalAlloc - before.TotalAlloc) / n; perKey > 32 {
		t.Errorf("%d bytes a key", perKey)
	}
}

func TestNamesAgreeWithAMap(t *testing.T) {
	type key struct {
		group int32
		text  string
	}
	var names Names
	ids := map[key]int32{}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		buf := make([]byte, 40)
		for range 2 {
			buf[random.IntN(len(buf))] = 'a'
		}
		text := buf[:random.IntN(len(buf))]
		k := key{random.Int32N(2), string(text)}
		if _, ok := ids[k]; !ok {
			ids[k] = int32(len(ids))
		}
		if id := names.ID(k.group, text); id != ids[k] || names.Text(id) != k.text || names.Group(id) != k.group {
			t.Fatalf("%q has id %d, want %d", k.text, id, ids[k])
		}
	}
}
