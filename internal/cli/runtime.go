package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The sizes at which the collector runs.
const (
	// firstCollection is more than a release of common size allocates in all.
	firstCollection = 48 << 20
	// Up to roomyHeap, memory is spent to save collections. Past it, a large release gets little slack.
	roomyHeap = 170 << 20
	// largestHeap keeps the largest input that the limits admit within 2 GiB.
	largestHeap = 1500 << 20
)

// tuneRuntime fits the runtime to one short, sequential job. What the user has set stands.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1) // a second thread would only spin
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(-1)
		debug.SetMemoryLimit(firstCollection)
		afterCollection(followLiveHeap)
	}
}

// followLiveHeap sets the collector by what was parsed and is kept.
func followLiveHeap() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64())
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(min(max(roomyHeap, live*3/2), largestHeap))
	afterCollection(followLiveHeap)
}

func afterCollection(f func()) {
	runtime.AddCleanup(new([32]byte), func(f func()) { f() }, f)
}
