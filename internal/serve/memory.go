package serve

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"golang.org/x/sync/semaphore"
)

// The collector's memory is shared out by these limits. With the keys, they are all that it holds.
const (
	maxConnections = 1024
	maxHeader      = 32 << 10
	maxWriters     = 256     // journals that are kept open, each with its keys
	maxScans       = 4       // for GETs
	longLine       = 2 << 20 // a GET that meets a longer line goes on in one further slot

	uploadMemory = 24 << 20 // for bodies that are arriving, or wait to be stored
	answerMemory = 8 << 20  // for lines that a slow reader has yet to take
	quickMemory  = 24 << 20 // for storing small bodies, which so never wait behind large ones
	bulkMemory   = 48 << 20 // for storing the others
)

// A lane admits work in the order of its arrival, as long as the memory that it needs is free.
type lane struct {
	size int64
	free *semaphore.Weighted
}

func newLane(size int64) lane { return lane{size, semaphore.NewWeighted(size)} }

// enter waits for room. Work that needs more than the whole lane runs alone.
func (l lane) enter(ctx context.Context, need int64) (leave func(), err error) {
	need = min(need, l.size)
	// A client that only closes its sending half ends ctx too, so ctx counts only in a wait.
	if !l.free.TryAcquire(need) {
		err = l.free.Acquire(ctx, need)
	}
	return func() { l.free.Release(need) }, err
}

// LimitGarbage keeps the process's heap from growing to twice what is in use, as it does by
// default. A fixed limit would not do, since keys may pass any. GOMEMLIMIT overrides it.
func LimitGarbage() {
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveHeap(struct{}{})
	}
}

// followLiveHeap sets the limit, and runs again after the next collection.
func followLiveHeap(struct{}) {
	const floor, headroom = 160 << 20, 32 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	live := int64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
	debug.SetMemoryLimit(max(floor, live+live/16+headroom))
	runtime.AddCleanup(new([64]byte), followLiveHeap, struct{}{})
}
