package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
)

// The sizes at which the collector runs.
const (
	// firstCollection is more than a release of a thousand workloads allocates in all.
	firstCollection = 256 << 20
	// largestHeap keeps the largest input that the limits admit within 2 GiB.
	largestHeap = 1500 << 20
)

// tuneRuntime fits the runtime to one short job, in which most of what is
// parsed stays alive and collecting early frees little. What the user has set stands.
func tuneRuntime(command string) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	growth := 100
	if slices.Contains([]string{"doctor", "suggest", "timeline"}, command) {
		growth = 50 // they may hold a whole cluster, so memory counts for more than time
	}
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(firstCollection)
	afterFirstCollection := func(struct{}) {
		debug.SetGCPercent(growth)
		debug.SetMemoryLimit(largestHeap)
	}
	runtime.AddCleanup(new([32]byte), afterFirstCollection, struct{}{})
}
