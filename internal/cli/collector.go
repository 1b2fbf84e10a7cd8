package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast makes the heap look larger than it is. It is never touched, so it
// takes no memory, but a release of common size is done before the collector's
// first cycle. From there the collector follows what was parsed and is kept.
var ballast []byte

// tuneCollector fits the runtime to one short, sequential job. What the user has set stands.
func tuneCollector() {
	const (
		ballastSize = 32 << 20
		// softLimit keeps the largest input that the limits admit within 2 GiB.
		softLimit = 1400 << 20
	)
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetMemoryLimit(softLimit)
	ballast = make([]byte, ballastSize)
	runtime.KeepAlive(ballast)
}
