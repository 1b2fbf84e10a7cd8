//go:build e2e

package e2e

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/apply/applytest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// throughSlowProxy sends the release's commands through a proxy. While the result is set, that delays each of
// hpafix's own requests by a second and a half.
func (r *release) throughSlowProxy() *atomic.Bool {
	isSlow := &atomic.Bool{}
	r.throughProxy(func(_ http.ResponseWriter, request *http.Request) bool {
		if isSlow.Load() && strings.HasPrefix(request.UserAgent(), "hpafix") {
			time.Sleep(1500 * time.Millisecond)
		}
		return false
	})
	return isSlow
}

// throughProxy lets a function see each request of the release's commands first, and report whether it has answered.
func (r *release) throughProxy(intercept func(http.ResponseWriter, *http.Request) bool) {
	config := string(Read(r.t, r.cluster.kubeconfig))
	server := regexp.MustCompile(`server: "(.*?)", certificate-authority: ".*?"`)
	address, err := url.Parse(server.FindStringSubmatch(config)[1])
	Must(r.t, err)
	toCluster := httputil.NewSingleHostReverseProxy(address)
	toCluster.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	toCluster.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // a client that has been killed
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// The proxy cuts an answer short if that begins before it has read the request to its end.
		body, err := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		if err == nil && !intercept(w, request) {
			toCluster.ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(proxy.Close)
	config = server.ReplaceAllString(config, fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", proxy.URL))
	r.env = append(r.env, "KUBECONFIG="+Write(r.t, r.t.TempDir(), "kubeconfig", []byte(config)))
}

// A draw is one upgrade, for the model and for Helm.
type draw struct {
	applytest.Upgrade
	name string
	// values are Helm's arguments for the render, and flags the others.
	values, flags []string
}

func (h *history) draw(tool applytest.Tool) draw {
	if h.IntN(8) == 0 {
		h.name = oneOf(h, workloadNames...)
	}
	d := draw{Upgrade: applytest.Upgrade{Tool: tool}, name: h.name}
	render := &d.Render
	render.Exists = true
	render.Replicas = apply.Stated(oneOf[int64](h, 2, 3, 3, 4, 5, 6, 6, 0))
	if h.IntN(3) > 0 {
		render.Autoscaler = apply.Autoscaler{
			Exists: true, Works: h.IntN(4) > 0, Min: oneOf[int64](h, 2, 3), Max: oneOf[int64](h, 8, 8, 8, 4),
		}
	}
	if h.kind == "StatefulSet" {
		render.WhenScaled = apply.Retain
		// The manual advises Delete only under helm hpafix.
		if tool == applytest.HelmHpafix || tool == applytest.PlainHelm {
			render.WhenScaled = oneOf(h, apply.Delete, apply.Delete, apply.Retain)
		}
	}
	if h.now.workloads[h.name].Base().Number != 0 {
		d.Failure = oneOf(h, applytest.BeforeApply, applytest.AfterApply, 0, 0, 0, 0, 0, 0)
		d.Atomic = h.IntN(3) == 0 && tool != applytest.Terraform
	}
	d.ForceConflicts = h.major == "4" && h.IntN(3) > 0

	hooks := map[applytest.Failure]string{applytest.BeforeApply: "pre-upgrade", applytest.AfterApply: "post-upgrade"}
	d.values = []string{h.kindValues(), fmt.Sprintf(
		"--set=name=%s,replicas=%d,hpa=%t,request=%t,min=%d,max=%d,whenScaled=%s,keep=%t,fails=%s",
		d.name, render.Replicas.Count, render.Autoscaler.Exists, render.Autoscaler.Works || !render.Autoscaler.Exists,
		render.Autoscaler.Min, render.Autoscaler.Max, render.WhenScaled, h.isKept, hooks[d.Failure])}
	if tool == applytest.HelmHpafix { // which would mend a broken HPA with the deployed revision's request
		d.flags = append(d.flags, "--skip=requests")
	}
	if d.Atomic {
		d.flags = append(d.flags, "--atomic", "--timeout=60s")
	}
	if d.ForceConflicts {
		d.flags = append(d.flags, "--force-conflicts")
	}
	return d
}

// For returns the upgrade as it concerns the workload of a name.
func (d draw) For(name string) applytest.Upgrade {
	u := d.Upgrade
	if name != d.name {
		u.Render = apply.Manifest{}
	}
	return u
}

func (d draw) predict(name string, r applytest.Release) (applytest.Release, applytest.Trace) {
	return r.Upgrade(d.For(name))
}

func (d draw) args(more ...string) []string {
	return slices.Concat([]string{"upgrade", "--install", "shop", appChart}, d.values, d.flags, more)
}

// upgradeBy takes an upgrade, and often the plain rollback that the rule covers after it.
func (h *history) upgradeBy(tool applytest.Tool) {
	d := h.draw(tool)
	before := h.now.workloads[d.name]
	isSlow := h.IntN(3) == 0
	var err error
	traces := h.take(step{predict: d.predict, isExempt: !before.IsPromised(d.Upgrade), run: func() (string, error) {
		err = h.runUpgrade(d, isSlow)
		return fmt.Sprint(tool, " ", d.values[1], d.flags, " slow=", isSlow), err
	}})
	hasRolledBack := err != nil && d.Atomic
	if before.IsPromised(d.Upgrade) && !hasRolledBack {
		h.mayRollBack(before, tool, traces[d.name])
	}
}

func (h *history) runUpgrade(d draw, isSlow bool) error {
	adopt := []string{"hpafix", "adopt", "shop", "--if-exists", "--yes", "--no-backup"}
	switch d.Tool {
	case applytest.PlainHelm:
		return h.try(d.args()...)
	case applytest.HelmHpafix:
		return h.try(slices.Insert(d.args("--yes"), 0, "hpafix")...)
	case applytest.Terraform:
		render := h.helm(h.major, slices.Concat([]string{"template", "shop", appChart}, d.values)...)
		if err := h.try(append(adopt, Write(h.t, h.dir, "coming.yaml", []byte(render)))...); err != nil {
			return err
		}
		return h.try(d.args(filtered("--offline")...)...)
	}
	sync := func() error {
		if d.Tool == applytest.Helmfile {
			if err := h.try(adopt...); err != nil {
				return err
			}
		}
		h.isSlow.Store(isSlow)
		defer h.isSlow.Store(false)
		return h.try(d.args(filtered()...)...)
	}
	err := sync()
	if strings.Contains(fmt.Sprint(err), "and then Helm again") {
		h.asPrinted(h.major, err.Error(), " -n "+h.namespace)
		err = sync()
	}
	return err
}

// invalidName is the API server's long reason for refusing the chart's hook.
var invalidName = regexp.MustCompile(`Invalid value: .*?\*'\)`)

// try runs Helm, and returns an error with what it said on one line.
func (h *history) try(args ...string) error {
	_, err := h.tryHelm(h.major, args...)
	if err == nil {
		return nil
	}
	_, said, _ := strings.Cut(err.Error(), "\n")
	return errors.New(strings.Join(strings.Fields(invalidName.ReplaceAllString(said, "")), " "))
}

func (h *history) rollbackFlags() (applytest.Flags, []string) {
	if h.major == "3" || h.IntN(4) == 0 {
		return applytest.Flags{}, nil
	}
	return applytest.Flags{ForceConflicts: true}, []string{"--force-conflicts"}
}

// mayRollBack follows a step with a plain rollback to the revision that was deployed before it.
func (h *history) mayRollBack(before applytest.Release, tool applytest.Tool, trace applytest.Trace) {
	to := before.Base().Number
	isStored := h.now.workloads[h.name].Revision(to).Number != 0
	if !isStored || h.IntN(2) == 0 || !before.IsRollbackPromised(tool, trace) {
		return
	}
	flags, args := h.rollbackFlags()
	asked := before.Base().Manifest
	h.take(step{
		isExempt: !h.now.isModelled,
		predict: func(name string, r applytest.Release) (applytest.Release, applytest.Trace) {
			after, rollback := r.HelmRollback(to, flags)
			rollback.Floor = 0
			if name == h.name {
				rollback.Floor = r.FloorOfRollback(asked)
			}
			return after, rollback
		},
		run: func() (string, error) {
			command := slices.Concat([]string{"rollback", "shop", fmt.Sprint(to)}, args)
			return "helm " + strings.Join(command, " "), h.try(command...)
		},
	})
}

func (h *history) ownRollback() {
	before := h.now.workloads[h.name]
	to := before.Newest().Number - 1 - h.IntN(3)
	if before.Revision(to).Number == 0 {
		return
	}
	flags, args := h.rollbackFlags()
	traces := h.take(step{
		predict: func(_ string, r applytest.Release) (applytest.Release, applytest.Trace) {
			return r.Rollback(to, flags)
		},
		run: func() (string, error) {
			command := slices.Concat([]string{"hpafix", "rollback", "shop", fmt.Sprint(to), "--yes"}, args)
			return strings.Join(command, " "), h.try(command...)
		},
	})
	h.mayRollBack(before, applytest.HelmHpafix, traces[h.name])
}

// outside takes a step that hpafix has no part in.
func (h *history) outside(command string, run func() error) {
	h.log = append(h.log, fmt.Sprint(command, ": ", run()))
	h.now = h.read()
}

func (h *history) uninstall() {
	keep := "--keep-history=" + oneOf(h, "true", "true", "false")
	h.outside("uninstall "+keep, func() error { return h.try("uninstall", "shop", keep) })
}

func (h *history) deleteRecords() {
	h.outside("delete the records", func() error {
		h.kubectl("delete", "secrets", "-l", "owner=helm")
		return nil
	})
}

// scale writes as the HPA controller does.
func (h *history) scale() {
	if h.now.workloads[h.name].Live.Replicas == 0 {
		return
	}
	patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, oneOf(h, 2, 4, 5, 7, 7))
	h.outside("scale to "+string(patch), func() error {
		options := metav1.PatchOptions{FieldManager: "kube-controller-manager"}
		_, err := h.objectsOfKind().Patch(h.t.Context(), h.name, types.MergePatchType, patch, options, "scale")
		return err
	})
}

// spelling draws some flags, and reports whether they are certain to mean a dry run.
func (h *history) spelling() (flags []string, isDry bool) {
	dry := []string{"--dry-run", "--dry-run=server", "--dry-run=true", "-ojson --dry-run"}
	others := []string{
		"", "", "-ojson", "--dry-run=", "--dry-run=False", "--dry-run=none", "--dry-run --dry-run=false", "--force",
		"-ojson --force", "--force=false",
	}
	if h.major == "4" {
		others = append(others, "--take-ownership", "--take-ownership --force-replace --server-side=false",
			"--server-side=false", "--server-side=true", "--dry-run=0")
	}
	drawn := oneOf(h, slices.Concat(dry, others)...)
	return strings.Fields(drawn), slices.Contains(dry, drawn)
}

// written spells out all that a dry run must leave alone.
func (h *history) written() string {
	return h.kubectl("get", "secrets", "-o", "jsonpath={.items[*].metadata.resourceVersion}") +
		fmt.Sprint(h.now.workloads[h.name].Live, h.now.workloads[h.name].Autoscaler)
}

// roughUpgrade is helm hpafix with flags that the model does not know, and may be killed at any moment.
func (h *history) roughUpgrade() {
	d := h.draw(applytest.HelmHpafix)
	flags, isDry := h.spelling()
	verb := oneOf(h, "upgrade --install", "upgrade --install", "upgrade -i", "install --replace")
	args := slices.Concat(strings.Fields(verb), []string{"shop", appChart, "--yes", "-n", h.namespace}, d.values,
		d.flags, flags)
	s, program := h.shell(h.major)
	if h.IntN(3) == 0 { // as a program of its own, to which Helm has not left its flags
		s = s.with("HELM_BIN=" + program)
		program = installed(h.t, h.major).program()
	} else {
		args = append([]string{"hpafix"}, args...)
	}
	killAfter := oneOf(h, 0, 0, 0, time.Duration(200+h.IntN(1500))*time.Millisecond)

	var output bytes.Buffer
	before := h.written()
	h.take(step{predict: d.predict, isUnmodelled: true, run: func() (string, error) {
		cmd := s.command(program, args...)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
		Must(h.t, cmd.Start())
		if killAfter > 0 {
			defer time.AfterFunc(killAfter, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		}
		err := cmd.Wait()
		if err != nil {
			err = fmt.Errorf("%w: %s", err, output.Bytes()[max(output.Len()-400, 0):])
		}
		return fmt.Sprint("hpafix ", verb, " ", d.values[1], d.flags, flags, " killed after ", killAfter), err
	}})
	claimsDryRun := isDry || strings.Contains(output.String(), "nothing was written")
	if claimsDryRun && h.written() != before {
		h.fail("a dry run has written:\n%s", &output)
	}
}
