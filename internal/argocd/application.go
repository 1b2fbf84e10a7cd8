// Package argocd reads what Argo CD tells a config management plugin. An application's author is not trusted with
// the repo server: every path stays inside the repository, and no parameter becomes a flag.
package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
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
}

// A parameter is an entry of spec.source.plugin.parameters.
type parameter struct {
	Name   string
	String *string
	Array  []string
	Map    map[string]string
}

type parameters struct {
	releaseName, values, config string
	valueFiles, settings        []string
}

func readParameters(text string) (p parameters, err error) {
	var list []parameter
	if json.Unmarshal([]byte(cmp.Or(text, "null")), &list) != nil {
		return p, errors.New("ARGOCD_APP_PARAMETERS is no list of parameters")
	}
	texts := map[string]*string{"releaseName": &p.releaseName, "values": &p.values, "config": &p.config}
	arrays := map[string]*[]string{"valueFiles": &p.valueFiles, "parameters": &p.settings}
	for _, given := range list {
		switch isText := given.Map == nil && given.Array == nil; {
		case texts[given.Name] != nil && isText:
			*texts[given.Name] = *cmp.Or(given.String, new(""))
		case arrays[given.Name] != nil && given.Map == nil && given.String == nil:
			*arrays[given.Name] = given.Array
		default: // a misspelt one would deploy the chart without its values
			return p, fmt.Errorf("cannot use the parameter %q; the plugin takes the strings releaseName, values and "+
				"config, and the arrays valueFiles and parameters", given.Name)
		}
	}
	return p, nil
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
	r, err := openRepository(dir, getenv("ARGOCD_APP_SOURCE_PATH"))
	if err != nil {
		return a, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	// An application outside Argo CD's namespace is called NAMESPACE_NAME.
	release := cmp.Or(p.releaseName, name[strings.Index(name, "_")+1:])
	if faults := validation.IsDNS1123Subdomain(release); len(faults) > 0 {
		return a, fmt.Errorf("invalid release name %q: %s", release, faults[0])
	}
	if err := r.checkLinks(); err != nil {
		return a, err
	}
	if a.Dependencies, err = r.unbuiltDependencies(dir); err != nil {
		return a, err
	}
	if a.Options, err = r.readConfig(p.config, dir); err != nil {
		return a, err
	}
	a.Options.Namespace, a.Options.KubeVersion = getenv("ARGOCD_APP_NAMESPACE"), getenv("KUBE_VERSION")
	a.Template = helm.Command("template", release, dir).With("include-crds", "true").
		With("namespace", a.Options.Namespace).With("kube-version", a.Options.KubeVersion).
		With("api-versions", getenv("KUBE_API_VERSIONS"))
	for _, entry := range p.valueFiles {
		files, err := r.valueFiles(expand(entry, getenv))
		if err != nil {
			return a, fmt.Errorf("valueFiles: %w", err)
		}
		for _, file := range files { // quoted, since Helm reads the flag as CSV
			a.Template = a.Template.Adding("values", `"`+strings.ReplaceAll(file, `"`, `""`)+`"`)
		}
	}
	a.Template = a.Template.WithValues([]byte(p.values))
	for _, setting := range p.settings {
		a.Template = a.Template.Adding("set", escapeCommas(expand(setting, getenv)))
	}
	return a, nil
}

// expand replaces Argo CD's own variables. Any other $ may be part of a password.
func expand(text string, getenv func(string) string) string {
	return regexp.MustCompile(`\$(ARGOCD_\w+|\{ARGOCD_\w+\})`).ReplaceAllStringFunc(text, func(variable string) string {
		// The sidecar's own settings, such as a password, are not the application's to read.
		if name := strings.Trim(variable, "${}"); strings.HasPrefix(name, "ARGOCD_APP_") ||
			strings.HasPrefix(name, "ARGOCD_ENV_") {
			return getenv(name)
		}
		return ""
	})
}

// escapeCommas makes a comma text, unless the value is a {list} or the comma is escaped already.
func escapeCommas(setting string) string {
	if _, value, _ := strings.Cut(setting, "="); strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return setting
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(setting)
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
	isMissing := func(d *chart.Dependency) bool {
		return !slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool {
			return sub.Name() == d.Name &&
				(d.Version == "" || isInRange(d.Version, sub.Metadata.Version))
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

// isInRange spares Helm's chartutil, which would slow the start of every run.
func isInRange(versions, version string) bool {
	constraint, err := semver.NewConstraint(versions)
	own, ownErr := semver.NewVersion(version)
	return err == nil && ownErr == nil && constraint.Check(own)
}
