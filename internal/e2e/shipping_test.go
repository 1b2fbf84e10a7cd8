//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	goversion "go/version"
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

// A releaseSite serves a repository and its release on loopback, as GitHub does.
type releaseSite struct {
	url, version string
	// checksums is the path of checksums.txt.
	checksums string
}

func newReleaseSite(t *testing.T, repository string) releaseSite {
	site := shell{dir: t.TempDir()}
	version := strings.Fields(site.run(t, hpafix, "version"))[1]
	folder := "hpafix/releases/download/v" + version
	archive := fmt.Sprintf("hpafix-%s-linux-%s.tgz", version, runtime.GOARCH)
	site.run(t, "sh", "-ec", `git clone -q --bare "$0" hpafix.git; git -C hpafix.git update-server-info
		mkdir -p "$2" stage/hpafix/bin; cp "$1" stage/hpafix/bin/hpafix; tar -C stage -c hpafix | gzip -1 >"$2/$3"
		cd "$2"; sha256sum "$3" >checksums.txt`,
		repository, hpafix, folder, archive)
	server := httptest.NewServer(http.FileServer(http.Dir(site.dir)))
	t.Cleanup(server.Close)
	return releaseSite{server.URL + "/hpafix.git", version, filepath.Join(site.dir, folder, "checksums.txt")}
}

func TestAnInstallWithoutGoTakesTheRelease(t *testing.T) {
	t.Parallel()
	path := withoutGo(t)
	for name := range strings.FieldsSeq("curl git grep gzip mktemp sha256sum tar tr") {
		program, err := exec.LookPath(name)
		Must(t, err)
		Must(t, os.Symlink(program, filepath.Join(path, name)))
	}
	site := newReleaseSite(t, checkout(t))
	install := func(major string) (helm, error) {
		h := newHelm(major, t.TempDir())
		h.shell = h.with("PATH=" + path)
		_, err := h.installPlugin(site.url)
		return h, err
	}
	for _, major := range majors {
		h, err := install(major)
		Must(t, err)
		requireContains(t, h.do(t, "hpafix", "version"), site.version)
	}

	wrong := slices.Concat(bytes.Repeat([]byte("0"), 64), Read(t, site.checksums)[64:])
	Must(t, os.WriteFile(site.checksums, wrong, 0o600))
	for _, major := range majors {
		_, err := install(major)
		requireContains(t, err, "does not match its checksum")
	}
}

func TestAnInstallWithTooOldAGoTakesTheRelease(t *testing.T) {
	t.Parallel()
	// The repository asks for a later patch of the Go that runs this test.
	repository := checkout(t)
	later := strings.TrimPrefix(goversion.Lang(runtime.Version()), "go") + ".999"
	shell{dir: repository}.run(t, "go", "mod", "edit", "-go="+later)
	commit(t, repository)
	site := newReleaseSite(t, repository)
	clone := filepath.Join(t.TempDir(), "hpafix")
	shell{}.run(t, "git", "clone", "--quiet", site.url, clone)

	// With auto, Go tries to fetch that patch, and GOPROXY stops it.
	for _, toolchain := range []string{"local", "auto"} {
		prefix := t.TempDir()
		s := shell{}.with("PREFIX="+prefix, "GOTOOLCHAIN="+toolchain, "GOPROXY=off")
		requireContains(t, s.run(t, "sh", filepath.Join(clone, "install.sh")), "cannot build hpafix, so downloading")
		requireContains(t, s.run(t, filepath.Join(prefix, "bin", "hpafix"), "version"), site.version)

		_, err := s.try("sh", filepath.Join(repository, "install.sh")) // It has no origin to download from.
		requireContains(t, err, "needs Go "+later+" or later")
		if strings.Contains(err.Error(), "helm plugin uninstall") {
			t.Errorf("an install by hand gets advice for Helm: %v", err)
		}
	}
}

func TestNoProgramIsBuiltWithAGoWhoseRootCanBeEscaped(t *testing.T) {
	oldest := "go" + strings.TrimSpace(shell{dir: Root()}.run(t, "go", "list", "-m", "-f", "{{.GoVersion}}"))
	if goversion.Compare(oldest, "go1.26.5") < 0 {
		t.Errorf("go.mod allows %s", oldest)
	}
	workflows, err := filepath.Glob(filepath.Join(Root(), ".github", "workflows", "*"))
	Must(t, err)
	var got []string
	for _, workflow := range workflows {
		got = append(got, shell{}.run(t, tool("current", "yq"), "--output-format=json", "--indent=0",
			`.jobs[].steps[] | select(.uses == "actions/setup-go@*") | .with`, workflow))
	}
	minor := strings.TrimPrefix(goversion.Lang(oldest), "go")
	want := fmt.Sprintf(`{"go-version":"%s.x","check-latest":true}`+"\n", minor)
	if !slices.Equal(slices.Compact(got), []string{want}) {
		t.Errorf("setup-go is given %q, want %q", got, want)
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
