package adopt

import (
	"fmt"
	"testing"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

func object(t *testing.T, apiVersion, kind, metadata string) *manifest.Object {
	t.Helper()
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}}", apiVersion, kind, metadata)
	stream, err := manifest.Read("", []byte(text), manifest.AnyKind)
	if err != nil {
		t.Fatal(err)
	}
	return stream.Objects[0]
}

func TestOnlyARefusalThatFluxWouldMeetStopsATakeOver(t *testing.T) {
	deployment := object(t, "apps/v1", "Deployment", "name: a")
	withPlaceholder := object(t, "apps/v1", "Deployment", "name: "+flux.Placeholder("NAME"))
	secret := object(t, "v1", "Secret", "name: a")
	for i, c := range []struct {
		object *manifest.Object
		fault  cluster.Fault
		stops  bool
	}{
		{deployment, cluster.WrongValue, true},
		{secret, cluster.WrongValue, false},
		{secret, cluster.WrongType, true},
		{withPlaceholder, cluster.WrongValue, false},
		{withPlaceholder, cluster.WrongType, false},
		{withPlaceholder, cluster.WrongStructure, true},
	} {
		if got := wouldFluxBeRefused(c.object, c.fault); got != c.stops {
			t.Errorf("case %d stops: %v", i, got)
		}
	}
}

func TestOnlyTheHooksOfAnUpgradeAreTried(t *testing.T) {
	for hook, want := range map[string]bool{"": true, "pre-install,pre-upgrade": true, "test": false} {
		job := object(t, "batch/v1", "Job", fmt.Sprintf("annotations: {helm.sh/hook: %q}", hook))
		if got := isAppliedByUpgrade(job); got != want {
			t.Errorf("the hook %q is tried: %v", hook, got)
		}
	}
}
