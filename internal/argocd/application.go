// Package argocd reads what Argo CD tells a config management plugin. An application's author is not trusted with
// the repo server: every path stays inside the repository, and no parameter becomes a flag.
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
	// Template is the `helm template` that renders it.
	Template helm.CommandLine
	Options  config.Options
	// Dependencies are the chart's, if they have yet to be built.
	Dependencies []*chart.Dependency
	// root is the repository's folder.
	root string
}

// Read takes the application's folder, in which Argo CD starts a plugin, and the plugin's environment.
func Read(dir string, getenv func(string) string) (a Application, err error) {
	name := getenv("ARGOCD_APP_NAME")
	if name == "" {
		return a, errors.New("only Argo CD runs this command, as a config management plugin; see docs/argo-cd.md")
	}
	p, err := readParameters(getenv("ARGOCD_APP_PARAMETERS"))
	if err != nil {
		return a, err
	}
	// An application outside Argo CD's namespace is called NAMESPACE_NAME.
	release := cmp.Or(p.releaseName, name[strings.Index(name, "_")+1:])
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
	if !p.skipCRDs {
		a.Template = a.Template.With("include-crds", "true")
	}
	if p.skipTests {
		a.Template = a.Template.With("skip-tests", "true")
	}
	if p.skipSchemaValidation {
		a.Template = a.Template.With("skip-schema-validation", "true")
	}
	a.Template, err = r.addValues(a.Template, p, getenv)
	return a, err
}

// addValues passes each kind of value by the flag that Argo CD uses, so that Helm ranks them the same way.
func (r repository) addValues(line helm.CommandLine, p parameters, getenv environment) (helm.CommandLine, error) {
	files, err := r.valueFiles(p, getenv)
	if err != nil {
		return line, fmt.Errorf("valueFiles: %w", err)
	}
	for _, file := range files { // quoted, since Helm reads the flag as CSV
		line = line.Adding("values", `"`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	line = line.WithValues([]byte(p.values))
	set, err := settings(p.set, textValue(getenv.expand))
	if err != nil {
		return line, fmt.Errorf("parameters: %w", err)
	}
	setString, err := settings(p.setString, textValue(getenv.expandStrictly))
	if err != nil {
		return line, fmt.Errorf("stringParameters: %w", err)
	}
	setFile, err := settings(p.setFile, r.fileValue(getenv))
	if err != nil {
		return line, fmt.Errorf("fileParameters: %w", err)
	}
	return line.Adding("set", set...).Adding("set-string", setString...).Adding("set-file", setFile...), nil
}

func (r repository) readConfig(text, dir string) (none config.Options, _ error) {
	c, err := config.Parse("the parameter config", []byte(text), dir)
	switch {
	case err != nil:
		return none, err
	case c.Report != "":
		return none, errors.New("the parameter config: report would write a file on the repo server; remove it")
	}
	for _, file := range slices.DeleteFunc(c.Paths(), func(file string) bool { return file == "" }) {
		if err := r.check(file); err != nil {
			return none, fmt.Errorf("the parameter config: %w", err)
		}
	}
	return c.Options, nil
}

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
	// Helm builds all of them, and goes by the lock.
	for _, d := range slices.Concat(loaded.Metadata.Dependencies, cmp.Or(loaded.Lock, &chart.Lock{}).Dependencies) {
		local, isLocal := strings.CutPrefix(d.Repository, "file://")
		if !filepath.IsAbs(local) {
			local = filepath.Join(dir, local)
		}
		if isLocal {
			if err := r.check(local); err != nil {
				return nil, fmt.Errorf("the dependency %s: %w", d.Name, err)
			}
		}
	}
	return loaded.Metadata.Dependencies, nil
}
