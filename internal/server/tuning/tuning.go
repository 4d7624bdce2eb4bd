// Package tuning fits Go's runtime to a relay's work. It leaves alone whatever the operator
// has set with GOGC or GOMAXPROCS.
package tuning

import (
	"os"
	"runtime"
)

// Apply tunes this process for the rest of its life.
func Apply() {
	runtime.MemProfileRate = 0 // nothing reads the samples, and their table takes a megabyte
	if os.Getenv("GOGC") == "" {
		paceCollector(mostGrowth)
	}
	// A commit that waits for the disk keeps its place among the threads that run Go code.
	// With so few, that would leave much of the machine idle.
	if threads := runtime.GOMAXPROCS(0); threads <= 2 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(threads + 1)
	}
}
