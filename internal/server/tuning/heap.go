package tuning

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Left alone, Go lets the heap double between collections. That suits a small heap, but most
// of a large one is open requests, which stay for minutes or hours. Doubling would only double
// the memory that an operator has to set aside for them.
const (
	// heapBudget is the size within which the heap is kept, for as long as leastGrowth allows.
	heapBudget = 32 << 20
	// These are percentages of the memory in use, as GOGC is. The first is Go's own. The
	// second keeps the collector's share of the time from growing with the heap.
	mostGrowth, leastGrowth = 100, 15
)

// paceCollector sets the growth that suits the memory now in use, and runs again after the
// next collection.
func paceCollector(current int) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	inUse := max(1, int64(sample[0].Value.Uint64()))
	growth := int(max(leastGrowth, min(mostGrowth, 100*(heapBudget-inUse)/inUse)))
	if growth != current { // a change stops every goroutine for a moment
		debug.SetGCPercent(growth)
	}
	// The object is a pointer, because a tiny one of another kind may share its memory with a live one.
	runtime.AddCleanup(new(*byte), paceCollector, growth)
}
