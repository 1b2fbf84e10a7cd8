package report

import (
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestADiffOfObjectsNamesASecretsKeysAlone(t *testing.T) {
	diff := func(before, after string) string {
		var sides [2]compare.Revision
		for i, text := range []string{before, after} {
			var err error
			sides[i], err = compare.Read([]byte(text), compare.ByName("shop"))
			Must(t, err)
		}
		return string(DiffObjects(sides[0], sides[1]))
	}
	const secret = "{kind: Secret, metadata: {name: a, annotations: {copy: hunter1}}, data: {same: hunter2, " +
		"other: hunter3}}"
	changed := strings.NewReplacer("hunter3", "hunter4", " data:", " stringData: hunter5, data:").Replace(secret)
	for _, got := range []string{diff(secret, changed), diff("", changed), diff(changed, "")} {
		if strings.Contains(got, "hunter") || !strings.Contains(got, "Secret shop/a") {
			t.Errorf("got %s", got)
		}
	}
	if got := diff(secret, changed); strings.Count(got, "changed") != 1 ||
		!strings.Contains(got, `+  other: "(hidden, changed)"`) {
		t.Errorf("got %s", got)
	}
	respelled := "kind: A\nmetadata:\n  annotations: {" + manifest.HelmSourceAnnotation + ": a.yaml}\n  name: a\n"
	if got := diff("{metadata: {name: a}, kind: A}\n---\n"+secret, secret+"\n---\n"+respelled); got != "" {
		t.Errorf("got %s", got)
	}
}
