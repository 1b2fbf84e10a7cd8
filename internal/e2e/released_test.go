//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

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

// released returns the folder of what a release of hpafix has stored, and the files of its script.
func released(t *testing.T, release string) (dir string, files map[string]string) {
	dir = filepath.Join(Root(), "testdata", "released", release)
	files = map[string]string{}
	for _, f := range txtar.Parse(Read(t, filepath.Join(dir, "stored.txtar"))).Files {
		files[f.Name] = string(f.Data)
	}
	return dir, files
}

func TestTheOptionsOf5b765afGiveTheSameManifests(t *testing.T) {
	dir, files := released(t, "5b765af")
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment")
		r.chart = t.TempDir()
		Write(t, r.chart, "Chart.yaml", []byte("{apiVersion: v2, name: shop, version: 1.0.0}"))
		Write(t, r.chart, "templates/all.yaml", []byte(files["in.yaml"]))
		options := Write(t, r.chart, "templates/options.yaml", Read(t, filepath.Join(dir, "options.yaml")))
		r.upgrade(major)
		Must(t, os.Remove(options))
		r.mustWrap(major, "--yes")
		got := withoutOptions(r.stored(major))
		if difference := Difference(objects(t, files["repaired.txt"]), got); difference != "" {
			t.Error(difference)
		}
	})
}

func TestTheOptionsOf4c6ad1aGiveTheSameManifests(t *testing.T) {
	dir, files := released(t, "4c6ad1a")
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "StatefulSet")
		r.apply(strings.ReplaceAll(string(Read(t, filepath.Join(dir, "records.yaml"))), "  namespace: default\n", ""))
		r.requireListed(major, "2: remembered in 2: requests cpu=250m; overlays tuning.yaml")
		r.helm(major, "hpafix", "get", "db", "--output-dir=saved")
		// That chart's StatefulSet has no selector, so a real cluster would refuse an upgrade.
		got := r.helm(major, "hpafix", "template", "db", filepath.Join(dir, "chart"), "--config=saved/hpafix.yaml",
			"--drop-replicas=always")
		if difference := Difference(objects(t, files["repaired.txt"]), objects(t, got)); difference != "" {
			t.Error(difference)
		}
	})
}
