package flux

import (
	"testing"

	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestOnlyRemediationRollsBack(t *testing.T) {
	for upgrade, want := range map[string]bool{
		"{}":                           false,
		"{remediation: {retries: -1}}": true,
		"{remediation: {remediateLastFailure: true}}":                   true,
		"{remediation: {retries: 1, strategy: uninstall}}":              false,
		"{remediation: {retries: 1}, strategy: {name: RetryOnFailure}}": false,
	} {
		stream, err := manifest.Read("", []byte("kind: HelmRelease\nspec: {upgrade: "+upgrade+"}"), manifest.AnyKind)
		Must(t, err)
		if got := NewHelmRelease(stream.Objects[0], "").RollsBack(); got != want {
			t.Errorf("%s rolls back: %v", upgrade, got)
		}
	}
}
