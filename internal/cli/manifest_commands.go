package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/krm"
)

// errNoInput means that a person typed the command with no input. Main then shows the help.
var errNoInput = errors.New("no input")

// readManifests reads the options and the input. A KRM function's ResourceList brings options of its own.
func (r *ruleFlags) readManifests() (m action.Manifests, list *krm.ResourceList, err error) {
	in := r.in
	if len(in.args) == 0 && !r.flags.Changed("path") {
		if in.env.CanAsk {
			return m, nil, errNoInput
		}
		in.args = []string{stdinArg}
	}
	// The options are read first, so that an error in the input reaches a report file that the config names.
	layers, err := r.read()
	if err != nil {
		return m, nil, err
	}
	if m.Input, err = in.readInputs(in.args); err != nil {
		return m, nil, err
	}
	if list = krm.Find(m.Input); list != nil {
		in.env.Host = finding.Function
		if layers.function, err = list.Config(); err != nil {
			return m, nil, err
		}
		in.noteFiles(layers)
	}
	m.Options = r.chosen(layers)
	m.FailOn = action.FailOn(r.failOn)
	if len(m.Options.Add) > 0 && list != nil {
		return m, nil,
			errors.New("a KRM function cannot take `add`; list that file under the kustomization's resources")
	}
	return m, list, nil
}

func repairCommand(in *invocation, f *pflag.FlagSet) func() error {
	rules := declareRuleFlags(in, f).withFailOn()
	offline := f.Bool("offline", false, "as a post-renderer, do not check the running release")
	return func() error {
		// If a post-renderer printed only some files, Helm would take them for the release and delete the rest.
		isPostRenderer := in.env.Host.Is(finding.PostRenderer) || in.env.Host.Is(finding.Terraform)
		readsOnlyFiles := len(in.args) > 0 && !slices.Contains(in.args, stdinArg)
		if isPostRenderer && readsOnlyFiles {
			return fmt.Errorf("as Helm's post-renderer, hpafix would replace the release with %[1]s; "+
				"write --with=%[1]s to read it beside the release, or add the argument - to join the two", in.args[0])
		}
		m, list, err := rules.readManifests()
		if err != nil {
			return err
		}
		a := action.Repair{Manifests: m, ResourceList: list, NeedsOutput: in.underHelm4()}
		if caller := in.readCaller(); caller != nil && list == nil {
			a.HidesSecrets = caller.Intent.HidesSecrets
			if caller.MayApply() && !*offline {
				a.Caller = caller
			}
		}
		return in.run(a)
	}
}

func diffCommand(in *invocation, f *pflag.FlagSet) func() error {
	rules := declareRuleFlags(in, f).withFailOn()
	return func() error {
		m, _, err := rules.readManifests()
		if err != nil {
			return err
		}
		return in.run(action.Diff{Manifests: m})
	}
}

// declareFluxSource declares the flags of check and flux, and returns the function that reads their input.
func declareFluxSource(in *invocation, f *pflag.FlagSet, s *action.FluxSource) func() (action.Manifests, error) {
	rules := declareRuleFlags(in, f).withFailOn()
	f.StringArrayVar(&s.Paths, "path", nil,
		"follow a Flux cluster from the `DIR` that it was bootstrapped with; repeat it for more clusters")
	f.BoolVar(&s.FromInput, "render", false, "the input is Flux objects: render each HelmRelease with your helm")
	sources := f.StringArray("source", nil,
		"with --path or --render: a folder with a copy of a source, as `NAME=DIR`")
	f.StringSliceVar(&s.APIVersions, "api-versions", nil,
		"with --path or --render: more `APIS` that the cluster serves, such as keda.sh/v1alpha1")
	return func() (m action.Manifests, err error) {
		hasRenderFlags := len(*sources) > 0 || len(s.APIVersions) > 0
		hasOtherInput := s.FromInput || len(in.args) > 0
		switch {
		case !s.IsSet() && hasRenderFlags:
			return m, errors.New("--source and --api-versions need --render or --path")
		case len(s.Paths) > 0 && hasOtherInput:
			return m, errors.New(
				"--path reads the repository, so it takes neither --render nor files; repeat it for each cluster")
		}
		s.Sources = map[string]string{}
		for _, source := range *sources {
			name, dir, _ := strings.Cut(source, "=")
			if _, err := os.Stat(dir); err != nil {
				return m, fmt.Errorf("--source %s: write NAME=DIR, with a folder that exists", source)
			}
			s.Sources[name] = dir
		}
		if m, _, err = rules.readManifests(); err != nil {
			return m, err
		}
		if len(s.Paths) > 0 {
			return m, nil
		}
		// Input without an object most likely means that `helm template` failed, earlier in the pipe.
		return m, m.Input.ExpectObject()
	}
}

func checkCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Check
	read := declareFluxSource(in, f, &a.Flux)
	in.declareFormat(f)
	return func() (err error) {
		if a.Manifests, err = read(); err != nil {
			return err
		}
		return in.run(a)
	}
}

func fluxCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Flux
	read := declareFluxSource(in, f, &a.Source)
	f.StringVar(&a.Transformer, "transformer", "",
		"with --render: write every release's patches to this `FILE`, for a kustomization's transformers")
	f.StringVar(&a.HelmRelease, "helmrelease", "", "write the block into the HelmRelease in this `FILE`")
	f.StringVar(&a.Name, "name", "", "the HelmRelease's `NAME`, if the file holds several")
	f.BoolVar(&a.CheckOnly, "check", false,
		"with --path, --transformer or --helmrelease: write nothing, and exit 1 with a diff if the patches are stale")
	connection, contexts := declareFluxConnection(f)
	f.BoolVar(&a.Adopted, "adopted", false,
		"for one run without a context: you vouch that the releases are new or adopted, so that replicas can go")
	f.BoolVarP(&a.Adoption.Yes, "yes", "y", false, "with --kube-context: do not ask")
	f.BoolVar(&a.Adoption.DryRun, "dry-run", false, "with --kube-context: show the plan and write nothing")
	return func() (err error) {
		if name := firstConnectionFlag(f); name != "" && len(*contexts) == 0 {
			return fmt.Errorf("--%s needs --kube-context, since flux reaches no cluster without it", name)
		}
		for _, context := range *contexts {
			connection.Context = context
			a.Clusters = append(a.Clusters, in.resolveConnection(*connection, ""))
		}
		// The arguments name the contexts, so the host must not add one.
		a.Command = in.env.Host.InContext("").Hpafix(withoutConnectionFlags(f, in.allArgs)...)
		a.Adoption.Backup = in.backupName("flux")
		if err := checkFluxFlags(a); err != nil {
			return err
		}
		if a.Manifests, err = read(); err != nil {
			return err
		}
		return in.run(a)
	}
}

// checkFluxFlags refuses flags that do not go together.
func checkFluxFlags(a action.Flux) error {
	switch {
	case len(a.Clusters) > 0 && len(a.Clusters) != len(a.Source.Paths):
		return errors.New("give one --kube-context for each --path, in order")
	case len(a.Clusters) == 0 && a.Adoption.DryRun:
		return errors.New("--dry-run needs --kube-context; to see how the patches would change, pass --check")
	}
	if len(a.Source.Paths) > 0 {
		if cmp.Or(a.HelmRelease, a.Transformer, a.Name) != "" {
			return errors.New("--path chooses its own files, so it takes no --transformer, --helmrelease or --name")
		}
		return nil
	}
	checksWithoutTransformer := a.CheckOnly && a.Transformer == ""
	needsHelmRelease := a.Name != "" || checksWithoutTransformer
	switch {
	case a.Source.FromInput && a.HelmRelease != "":
		return errors.New("--render writes to --transformer FILE, and --helmrelease takes a render of your own")
	case !a.Source.FromInput && a.Transformer != "":
		return errors.New("--transformer needs --render")
	case needsHelmRelease && a.HelmRelease == "":
		return errors.New("--check and --name need --helmrelease FILE; with --render, --check needs --transformer FILE")
	}
	return nil
}

func argoCDCommand(in *invocation, _ *pflag.FlagSet) func() error {
	return func() error { return in.run(action.ArgoCD{}) }
}
