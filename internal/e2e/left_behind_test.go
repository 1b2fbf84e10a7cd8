//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A listedRelease is one of those that list -o json prints.
type listedRelease struct {
	Name, Namespace, Status, Summary string
	Revision, OptionsRevision        int
	Commands                         []string
}

// listed returns the release's row among those of all namespaces. It is empty if there is none.
func (r *release) listed(major string) listedRelease {
	r.t.Helper()
	var list struct{ Releases []listedRelease }
	Must(r.t, json.Unmarshal([]byte(r.helm(major, "hpafix", "list", "-A", "-o", "json")), &list))
	for _, row := range list.Releases {
		if row.Namespace == r.namespace {
			return row
		}
	}
	return listedRelease{}
}

func (r *release) requireListed(major, want string) {
	r.t.Helper()
	row := r.listed(major)
	if got := fmt.Sprintf("%d: %s in %d: %s", row.Revision, row.Status, row.OptionsRevision, row.Summary); got != want {
		r.t.Fatalf("list has %q, want %q", got, want)
	}
}

// withoutOptions leaves out the Secret with the options, which has the paths of their files.
func withoutOptions(objects []any) []any {
	return slices.DeleteFunc(objects, func(o any) bool { return At(o, "type") == "hpafix/options" })
}

// plainUpgrade is one without hpafix. It brings the chart's count back, which on Helm 4 is a conflict.
func (r *release) plainUpgrade(major string, flags ...string) {
	r.t.Helper()
	if major == "4" {
		flags = append(flags, "--force-conflicts")
	}
	r.upgrade(major, flags...)
}

func TestOptionsThatWereLeftBehindAreFoundAndRestored(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", noMemoryMetric)
		r.upgrade(major, "--labels=team=shop")
		r.mustWrap(major, "--yes", "--overlay", overlayOf(t, "300m"), "--labels=tier=web")
		tuned := r.mustWrap(major, "--overlay", Write(t, t.TempDir(), "tuning.yaml", []byte(tuning)))
		requireContains(t, tuned, "kept the remembered overlay.yaml")
		want := withoutOptions(r.stored(major))
		requireContains(t, want, "cpu:300m", "maxReplicas:4")
		r.requireListed(major, "3: remembered in 3: overlays overlay.yaml,tuning.yaml")

		r.plainUpgrade(major)
		r.requireListed(major, "4: left behind in 3: overlays overlay.yaml,tuning.yaml")
		commands := strings.Join(r.listed(major).Commands, " && ")
		s := user(t, installed(t, major)).with("KUBECONFIG="+r.cluster.kubeconfig, "KUBECACHEDIR="+r.cluster.dir)
		for _, command := range []string{
			"list", "get shop", "doctor --helm-records --fail-on never",
			"diff upgrade shop " + chart + " --reuse-values",
		} {
			output := s.run(t, "sh", "-c", "helm hpafix "+command+" -n "+r.namespace+" 2>&1")
			requireContains(t, output, "`"+commands+"`")
		}

		// The commands run as they are, since CHART is the chart's path here. The user agrees to the adoption.
		Must(t, os.Symlink(chart, filepath.Join(s.dir, "CHART")))
		if screen, err := s.onTerminal(t, "y\n", "sh", "-c", commands); err != nil {
			t.Fatalf("%v\n%s", err, screen)
		}
		if difference := Difference(want, withoutOptions(r.stored(major))); difference != "" {
			t.Error(difference)
		}
		r.requireListed(major, "5: remembered in 5: overlays overlay.yaml,tuning.yaml")
		requireContains(t, r.helm(major, "list", "--short", "--selector=team=shop,tier=web"), "shop")
	})
}

func TestTheLabelFollowsHelmsHistory(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.env = []string{"HELM_DRIVER=configmap"}
		r.mustWrap(major, "--requests=cpu=1")
		r.mustFail(major, append([]string{"--requests=cpu=2"}, failing...)...)
		r.plainUpgrade(major)
		if row := r.listed(major); row.Status != "left behind" || row.Summary != "requests cpu=1" {
			t.Fatalf("after --atomic, list has %+v", row)
		}

		r.mustWrap(major, "--yes", "--requests=cpu=5")
		r.mustWrap(major, "--requests=cpu=6")
		r.helm(major, "hpafix", "rollback", "shop", "5")
		r.requireListed(major, "7: remembered in 7: requests cpu=5")
		r.plainUpgrade(major, "--history-max=2")
		r.requireListed(major, "8: left behind in 7: requests cpu=5")

		r.helm(major, "uninstall", "shop", "--keep-history")
		if row := r.listed(major); row.Name != "" {
			t.Fatalf("after uninstall, list has %+v", row)
		}
		install := []string{"hpafix", "install", "shop", chart, "--replace", "--requests=cpu=9"}
		r.helm(major, append(install, healthy...)...)
		r.plainUpgrade(major)
		r.requireListed(major, "10: left behind in 9: requests cpu=9")
	})
}
