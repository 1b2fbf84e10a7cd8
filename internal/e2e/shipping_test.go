//go:build e2e

package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestAnInstallWithoutGoTakesTheRelease(t *testing.T) {
	t.Parallel()
	site, path := shell{dir: t.TempDir()}, withoutGo(t)
	for name := range strings.FieldsSeq("curl git grep gzip mktemp sha256sum tar tr") {
		program, err := exec.LookPath(name)
		Must(t, err)
		Must(t, os.Symlink(program, filepath.Join(path, name)))
	}
	version := strings.Fields(site.run(t, hpafix, "version"))[1]
	folder, archive := "hpafix/releases/download/v"+version,
		fmt.Sprintf("hpafix-%s-linux-%s.tgz", version, runtime.GOARCH)
	site.run(t, "sh", "-ec", `git clone -q --bare "$0" hpafix.git; git -C hpafix.git update-server-info
		mkdir -p "$2" stage/hpafix/bin; cp "$1" stage/hpafix/bin/hpafix; tar -C stage -c hpafix | gzip -1 >"$2/$3"`,
		checkout(t), hpafix, folder, archive)
	server := httptest.NewServer(http.FileServer(http.Dir(site.dir)))
	defer server.Close()

	sum := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(Read(t, filepath.Join(site.dir, folder, archive))), archive)
	for _, major := range []string{"3", "4"} {
		for isSound, sums := range map[bool][]byte{true: sum,
			false: slices.Concat(bytes.Repeat([]byte("0"), 64), sum[64:])} {
			Write(t, site.dir, folder+"/checksums.txt", sums)
			h := newHelm(major, t.TempDir())
			h.shell = h.with("PATH=" + path)
			if _, err := h.installPlugin(server.URL + "/hpafix.git"); !isSound {
				requireContains(t, err, "does not match its checksum")
			} else {
				Must(t, err)
				requireContains(t, h.do(t, "hpafix", "version"), version)
			}
		}
	}
}

func TestAReleaseRefusesAnotherTag(t *testing.T) {
	_, err := shell{}.try(filepath.Join(Root(), ".ci", "release"), "v0.0.1")
	requireContains(t, err, "plugin.yaml says")
}

func TestItRunsAsAPluginOfKubectl(t *testing.T) {
	t.Parallel()
	r, bin := newRelease(t, theCluster(t), "Deployment"), t.TempDir()
	Must(t, os.Symlink(hpafix, filepath.Join(bin, "kubectl-hpafix")))
	s := shell{}.with("PATH="+bin, "KUBECONFIG="+r.cluster.kubeconfig)
	requireContains(t, s.run(t, tool("current", "kubectl"), "hpafix", "doctor", "-n", r.namespace), "No autoscalers")
	_, err := s.try(tool("current", "kubectl"), "hpafix", "doctor", "--context", "nobody")
	requireContains(t, err, "no permission")
}

// The README's commands need nothing but the plugin.
func TestTheReadmeAfterAPluginInstall(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		h := installed(t, major)
		s := h.with("PATH=" + filepath.Dir(h.path) + ":" + withoutGo(t))
		said, _ := s.try("sh", "-c", recipe(t, "../README", "| helm hpafix check")+"true")
		requireContains(t, said, "broken")
	})
}
