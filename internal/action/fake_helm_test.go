package action_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	sdk "helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	helmcli "helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/cli/values"
	"helm.sh/helm/v3/pkg/postrender"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpafix/hpafix/internal/helm"
)

// A fakeHelm is a small command line on Helm 3's library, in this process. With HELM_MAJOR=4 it applies
// server-side. It finds the charts of every repository in the folder $WORK/repository.
type fakeHelm struct{}

// A helmRun is one command of the fake.
type helmRun struct {
	helm.Call
	*pflag.FlagSet
	settings *helmcli.EnvSettings
	values   values.Options
	config   sdk.Configuration
}

func isHelm4() bool { return os.Getenv("HELM_MAJOR") == "4" }

func (fakeHelm) Run(ctx context.Context, call helm.Call) error {
	r := &helmRun{Call: call, FlagSet: pflag.NewFlagSet("helm", pflag.ContinueOnError), settings: helmcli.New()}
	if err := r.run(ctx); err != nil {
		_, _ = fmt.Fprintln(call.Stderr, "Error:", err)
		return &helm.ExitError{Status: 1}
	}
	return nil
}

func (r *helmRun) text(flag string) string { return r.Lookup(flag).Value.String() }
func (r *helmRun) isOn(flag string) bool   { return r.text(flag) == "true" }

func (r *helmRun) run(ctx context.Context) error {
	r.settings.AddFlags(r.FlagSet)
	r.StringSliceVarP(&r.values.ValueFiles, "values", "f", nil, "")
	r.StringArrayVar(&r.values.Values, "set", nil, "")
	r.StringSlice("api-versions", nil, "")
	r.StringArray("post-renderer-args", nil, "")
	r.StringToStringP("labels", "l", nil, "")
	r.Int("history-max", 10, "")
	r.BoolP("install", "i", false, "")
	for flag := range strings.FieldsSeq(`atomic create-namespace force force-conflicts force-replace generate-name
		hide-secret include-crds no-hooks plain-http replace reset-values reuse-values short wait`) {
		r.Bool(flag, false, "")
	}
	for flag := range strings.FieldsSeq(
		`destination dry-run kube-version output output-dir password post-renderer repo revision server-side version
		vmodule`) {
		r.String(flag, "", "")
	}
	r.Lookup("dry-run").NoOptDefVal = "client"
	if err := r.Parse(r.Call.Args); err != nil {
		return err
	}
	err := r.config.Init(r.settings.RESTClientGetter(), r.settings.Namespace(), os.Getenv("HELM_DRIVER"),
		func(string, ...any) {})
	if err != nil {
		return err
	}
	r.config.KubeClient = newApplier(r.config.KubeClient, r.isOn("force-conflicts"))

	switch verb := r.Arg(0); verb {
	case "version":
		_, err = fmt.Fprintf(r.Stdout, "v%s.0.0\n", cmp.Or(os.Getenv("HELM_MAJOR"), "3"))
	case "env":
		_, err = fmt.Fprintln(r.Stdout, r.settings.PluginsDirectory)
	case "pull":
		err = r.pull()
	case "get":
		err = r.printManifest()
	case "rollback":
		rollback := sdk.NewRollback(&r.config)
		rollback.Version, _ = strconv.Atoi(r.Arg(2))
		rollback.DryRun, rollback.Force = r.text("dry-run") != "", r.isOn("force")
		err = errors.Join(rollback.Run(r.Arg(1)), r.markRecords(ctx))
	case "uninstall":
		uninstall := sdk.NewUninstall(&r.config)
		uninstall.KeepHistory = true
		_, err = uninstall.Run(r.Arg(1))
	case "template", "install", "upgrade":
		err = r.deploy(ctx)
	default:
		err = fmt.Errorf("unknown command %q", verb)
	}
	return err
}

func (r *helmRun) pull() error {
	name := strings.ReplaceAll(path.Base(r.Arg(1)), ":", "-")
	chart, err := loader.Load(filepath.Join(os.Getenv("WORK"), "repository", name))
	if err == nil {
		_, err = chartutil.Save(chart, r.text("destination"))
	}
	return err
}

func (r *helmRun) printManifest() error {
	get := sdk.NewGet(&r.config)
	get.Version, _ = strconv.Atoi(r.text("revision"))
	stored, err := get.Run(r.Arg(2))
	if err == nil {
		_, err = io.WriteString(r.Stdout, stored.Manifest)
	}
	return err
}

// mergeValues reads the call's pipes in the place of this process's.
func (r *helmRun) mergeValues() (_ map[string]any, err error) {
	dir, err := os.MkdirTemp("", "values")
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for i, name := range r.values.ValueFiles {
		content, isPiped := []byte(nil), true
		if fd, _ := strconv.Atoi(strings.TrimPrefix(name, "/dev/fd/")); fd >= 3 && r.Pipes != nil {
			content = r.Pipes[fd-3]
		} else if isPiped = name == "-"; isPiped {
			content, _ = io.ReadAll(r.Stdin)
		}
		if isPiped && err == nil {
			r.values.ValueFiles[i] = filepath.Join(dir, fmt.Sprint(i))
			err = os.WriteFile(r.values.ValueFiles[i], content, 0o600)
		}
	}
	if err != nil {
		return nil, err
	}
	return r.values.MergeValues(nil)
}

type relayed string

func (socket relayed) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	repaired, err := helm.Relay(string(socket), rendered)
	return bytes.NewBuffer(repaired), err
}

type plugin []string

func (p plugin) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	cmd := exec.Command(p[0], p[1:]...)
	cmd.Stdin, cmd.Env = rendered, append(os.Environ(), "HELM_PLUGIN_DIR=plugin")
	output, err := cmd.Output()
	return bytes.NewBuffer(output), err
}

func (r *helmRun) postRenderer() (postrender.PostRenderer, error) {
	args, _ := r.GetStringArray("post-renderer-args")
	if socket, isRelay := strings.CutPrefix(strings.Join(args, " "), helm.RelayFlag); isRelay {
		return relayed(socket), nil
	}
	if r.text("post-renderer") == "" {
		return nil, nil
	}
	if isHelm4() { // which runs it as a plugin, and hides its standard error
		return plugin(append([]string{r.text("post-renderer")}, args...)), nil
	}
	return postrender.NewExec(r.text("post-renderer"), args...)
}

func (r *helmRun) deploy(ctx context.Context) error {
	verb, name, isDry := r.Arg(0), r.Arg(1), r.text("dry-run") != ""
	// MEANWHILE lets another command in, between the dry run and the real one.
	if other := os.Getenv("MEANWHILE"); other != "" && !isDry && os.Unsetenv("MEANWHILE") == nil {
		if err := (fakeHelm{}).
			Run(ctx, helm.Call{Args: strings.Fields(other), Stdout: io.Discard, Stderr: r.Stderr}); err != nil {
			return err
		}
	}
	// MEANWHILE_SCALE names a workload that gets seven pods then.
	if scaled := os.Getenv("MEANWHILE_SCALE"); scaled != "" && !isDry {
		if err := r.scaleToSeven(ctx, scaled); err != nil {
			return err
		}
	}
	if r.NArg() == 2 {
		name = "release-name"
	}
	chart, loadErr := loader.Load(r.Arg(r.NArg() - 1))
	merged, valuesErr := r.mergeValues()
	renderer, err := r.postRenderer()
	if err := cmp.Or(loadErr, valuesErr, err); err != nil {
		return err
	}

	labels, _ := r.GetStringToString("labels")
	var result *release.Release
	if history, _ := r.config.Releases.History(name); verb == "upgrade" && (len(history) > 0 || !r.isOn("install")) {
		u := sdk.NewUpgrade(&r.config)
		u.Namespace, u.PostRenderer, u.DisableOpenAPIValidation = r.settings.Namespace(), renderer, true
		u.DryRunOption, u.Atomic, u.ReuseValues = r.text("dry-run"), r.isOn("atomic"), r.isOn("reuse-values")
		u.ResetValues = r.isOn("reset-values")
		u.Labels = labels
		u.MaxHistory, _ = r.GetInt("history-max")
		u.HideSecret = r.isOn("hide-secret")
		u.Force = r.isOn("force") || r.isOn("force-replace")
		result, err = u.RunWithContext(ctx, name, chart, merged)
	} else {
		i := sdk.NewInstall(&r.config)
		i.ReleaseName, i.Namespace, i.PostRenderer, i.DisableOpenAPIValidation = name, r.settings.Namespace(), renderer,
			true
		i.DryRunOption, i.Atomic, i.OutputDir = r.text("dry-run"), r.isOn("atomic"), r.text("output-dir")
		i.DryRun, i.ClientOnly = verb == "template", verb == "template"
		i.Labels = labels
		i.Replace = r.isOn("replace")
		i.APIVersions, _ = r.GetStringSlice("api-versions")
		i.KubeVersion, _ = chartutil.ParseKubeVersion(cmp.Or(r.text("kube-version"), "1.34.0"))
		result, err = i.RunWithContext(ctx, chart, merged)
	}
	// AFTERWARDS_SCALE names one that gets seven pods before Helm exits, as by a hook.
	if scaled := os.Getenv("AFTERWARDS_SCALE"); scaled != "" && !isDry {
		err = errors.Join(err, r.scaleToSeven(ctx, scaled))
	}
	if verb != "template" && !isDry {
		err = errors.Join(err, r.markRecords(ctx))
	}
	if err != nil {
		return err
	}
	return r.print(result)
}

func (r *helmRun) scaleToSeven(ctx context.Context, name string) error {
	client, err := r.config.KubernetesClientSet()
	if err != nil {
		return err
	}
	patch := []byte(`{"spec": {"replicas": 7}}`)
	_, err = client.AppsV1().Deployments(r.settings.Namespace()).
		Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		_, err = client.AppsV1().StatefulSets(r.settings.Namespace()).
			Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func (r *helmRun) print(result *release.Release) (err error) {
	text := []byte(fmt.Sprintln("REVISION:", result.Version))
	switch {
	case r.Arg(0) == "template":
		text = []byte(result.Manifest)
		for _, hook := range result.Hooks {
			text = fmt.Appendf(text, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
		}
	case r.text("output") == "json":
		text, err = json.Marshal(result)
		text = append(withApplyMethod(text), '\n')
	case r.text("dry-run") != "":
		text = append(text, result.Manifest...)
	}
	_, writeErr := r.Stdout.Write(text)
	return cmp.Or(err, writeErr)
}

func withApplyMethod(release []byte) []byte {
	const field = `{"apply_method":"ssa",`
	if !isHelm4() || bytes.Contains(release, []byte(field[1:])) {
		return release
	}
	return slices.Concat([]byte(field), release[1:])
}

// markRecords writes into the records what Helm 4 would have.
func (r *helmRun) markRecords(ctx context.Context) error {
	client, err := r.config.KubernetesClientSet()
	if err != nil || !isHelm4() {
		return err
	}
	secrets := client.CoreV1().Secrets(r.settings.Namespace())
	list, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: "owner=helm"})
	for i := 0; err == nil && i < len(list.Items); i++ {
		secret := &list.Items[i]
		unzipped, _ := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
		text, _ := io.ReadAll(unzipped)
		if marked := withApplyMethod(text); len(marked) > len(text) {
			var zipped bytes.Buffer
			zipper := gzip.NewWriter(&zipped)
			_, _ = zipper.Write(marked) // a buffer takes it
			_ = zipper.Close()
			secret.Data["release"] = base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
	}
	return err
}
