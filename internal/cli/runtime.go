package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
)

// The heap sizes at which the garbage collector runs.
const (
	// firstCollection is more than a release of a thousand workloads allocates in all.
	firstCollection = 256 << 20
	// largestHeap keeps the largest input that the limits admit within 2 GiB.
	largestHeap = 1500 << 20
)

// tuneRuntime delays the first garbage collection, unless the user has set GOGC or GOMEMLIMIT. A run is short and
// keeps most of what it parses, so collecting early would free little.
func tuneRuntime(command string) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	growth := 100
	if slices.Contains([]string{"doctor", "suggest", "timeline"}, command) {
		growth = 50 // These commands may hold a whole cluster, so memory matters more than time.
	}
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(firstCollection)
	afterFirstCollection := func(struct{}) {
		debug.SetGCPercent(growth)
		debug.SetMemoryLimit(largestHeap)
	}
	// Nothing refers to this array, so its cleanup runs after the first collection.
	runtime.AddCleanup(new([32]byte), afterFirstCollection, struct{}{})
}
