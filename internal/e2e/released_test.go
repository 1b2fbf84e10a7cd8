//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestAReleasedTransformerStillOpens(t *testing.T) {
	t.Parallel()
	s := user(t, newHelm("4", t.TempDir()))
	dir := filepath.Join(s.dir, "stored")
	Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(Root(), "testdata", "released", "ce2e23d"))))
	const flux = "kustomize build prod | hpafix flux --render --source charts=. --transformer prod/hpafix.yaml "
	s.in(dir).run(t, "sh", "-c", flux+"--requests cpu=250m,memory=256Mi --check")
	s.in(dir).run(t, "sh", "-c", flux+"--requests cpu=1,memory=1Gi")
	s.in(dir).run(t, "sh", "-c", flux+"--requests cpu=1,memory=1Gi --check")
	requireContains(t, s.in(dir).run(t, "sh", "-c", "kustomize build prod"), "1Gi", "newTag")
}
