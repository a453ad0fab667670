package keyset

import (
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
