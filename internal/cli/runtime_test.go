package cli

import (
	"runtime/debug"
	"testing"
)

func TestTheUsersCollectorSettingsStand(t *testing.T) {
	t.Setenv("GOGC", "77")
	before := debug.SetGCPercent(77)
	tuneRuntime("doctor")
	if got := debug.SetGCPercent(before); got != 77 {
		t.Errorf("GOGC became %d", got)
	}
}
