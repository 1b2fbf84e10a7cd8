// Package argocd reads the settings that Argo CD passes to a config management plugin. An application's author is not
// trusted with the repo server: every path must stay inside the repository, and no parameter can add a Helm flag of
// the author's choice.
package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/helm"
)

// An Application is a chart with its settings.
type Application struct {
	// Template is the `helm template` command that renders the chart.
	Template helm.CommandLine
	Options  config.Options
	// Dependencies are the chart's dependencies if they have yet to be built, and otherwise nil.
	Dependencies []*chart.Dependency
	// root is the repository's folder.
	root string
}

// Read returns the application that the plugin's environment describes. dir is the application's folder, in which
// Argo CD starts a plugin.
func Read(dir string, getenv func(string) string) (a Application, err error) {
	name := getenv("ARGOCD_APP_NAME")
	if name == "" {
		return a, errors.New("only Argo CD runs this command, as a config management plugin; see docs/argo-cd.md")
	}
	p, err := readParameters(getenv("ARGOCD_APP_PARAMETERS"))
	if err != nil {
		return a, err
	}
	release := cmp.Or(p.releaseName, withoutNamespace(name))
	if faults := validation.IsDNS1123Subdomain(release); len(faults) > 0 {
		return a, fmt.Errorf("invalid release name %q: %s", release, faults[0])
	}
	r, err := openRepository(dir, getenv("ARGOCD_APP_SOURCE_PATH"))
	if err != nil {
		return a, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.checkLinks(); err != nil {
		return a, err
	}
	if a.Dependencies, err = r.unbuiltDependencies(dir); err != nil {
		return a, err
	}
	if a.Options, err = r.readConfig(p.config, dir); err != nil {
		return a, err
	}
	a.root = r.Name()
	a.Options.Namespace = getenv("ARGOCD_APP_NAMESPACE")
	a.Options.KubeVersion = getenv("KUBE_VERSION")
	a.Template = helm.Command("template", release, dir).
		With("namespace", a.Options.Namespace).
		With("kube-version", a.Options.KubeVersion).
		With("api-versions", getenv("KUBE_API_VERSIONS"))
	a.Template = addSwitches(a.Template, p)
	a.Template, err = r.addValues(a.Template, p, getenv)
	return a, err
}

// withoutNamespace returns an application's own name. Argo CD calls an application outside its own namespace
// NAMESPACE_NAME.
func withoutNamespace(appName string) string {
	if _, name, hasNamespace := strings.Cut(appName, "_"); hasNamespace {
		return name
	}
	return appName
}

// addSwitches adds the Helm flags that the boolean parameters stand for.
func addSwitches(line helm.CommandLine, p parameters) helm.CommandLine {
	if !p.skipCRDs {
		line = line.With("include-crds", "true")
	}
	if p.skipTests {
		line = line.With("skip-tests", "true")
	}
	if p.skipSchemaValidation {
		line = line.With("skip-schema-validation", "true")
	}
	return line
}

// addValues passes each kind of value by the flag that Argo CD uses, so that the values have the same precedence.
func (r repository) addValues(line helm.CommandLine, p parameters, getenv environment) (helm.CommandLine, error) {
	files, err := r.valueFiles(p, getenv)
	if err != nil {
		return line, fmt.Errorf("valueFiles: %w", err)
	}
	for _, file := range files {
		// Helm reads the flag as CSV, so the path is quoted.
		line = line.Adding("values", `"`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	line = line.WithValues([]byte(p.values))
	set, err := setArguments(p.set, textValue(getenv.expand))
	if err != nil {
		return line, fmt.Errorf("parameters: %w", err)
	}
	setString, err := setArguments(p.setString, textValue(getenv.expandStrictly))
	if err != nil {
		return line, fmt.Errorf("stringParameters: %w", err)
	}
	setFile, err := setArguments(p.setFile, r.fileValue(getenv))
	if err != nil {
		return line, fmt.Errorf("fileParameters: %w", err)
	}
	return line.Adding("set", set...).Adding("set-string", setString...).Adding("set-file", setFile...), nil
}

// readConfig parses the parameter named config, which holds hpafix's own options.
func (r repository) readConfig(text, dir string) (config.Options, error) {
	c, err := config.Parse("the parameter config", []byte(text), dir)
	if err != nil {
		return config.Options{}, err
	}
	if c.Report != "" {
		return config.Options{}, errors.New(
			"the parameter config: report would write a file on the repo server; remove it")
	}
	for _, file := range c.Paths() {
		if file == "" {
			continue
		}
		if err := r.checkPath(file); err != nil {
			return config.Options{}, fmt.Errorf("the parameter config: %w", err)
		}
	}
	return c.Options, nil
}

// unbuiltDependencies returns all of the chart's dependencies if any of them is missing from charts/. It fails if a
// local dependency would then be read from outside the repository.
func (r repository) unbuiltDependencies(dir string) ([]*chart.Dependency, error) {
	loaded, err := loader.Load(dir)
	if err != nil {
		return nil, err
	}
	// Helm renders a vendored subchart whatever its version, and Argo CD builds only when Helm misses one.
	isMissing := func(d *chart.Dependency) bool {
		return !slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool {
			return sub.Name() == d.Name
		})
	}
	if !slices.ContainsFunc(loaded.Metadata.Dependencies, isMissing) {
		return nil, nil
	}
	// Helm builds every dependency, not only the missing ones, and takes them from Chart.lock if there is one.
	dependencies := loaded.Metadata.Dependencies
	if loaded.Lock != nil {
		dependencies = slices.Concat(dependencies, loaded.Lock.Dependencies)
	}
	for _, d := range dependencies {
		local, isLocal := strings.CutPrefix(d.Repository, "file://")
		if !isLocal {
			continue
		}
		if !filepath.IsAbs(local) {
			local = filepath.Join(dir, local)
		}
		if err := r.checkPath(local); err != nil {
			return nil, fmt.Errorf("the dependency %s: %w", d.Name, err)
		}
	}
	return loaded.Metadata.Dependencies, nil
}
