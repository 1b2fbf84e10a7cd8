package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

const (
	kindHelmRelease  = "HelmRelease"
	helmReleaseGroup = "helm.toolkit.fluxcd.io"
)

func mayHoldRelease(kind string) bool { return kind == kindHelmRelease || manifest.IsList(kind) }

// A HelmRelease is Flux's object for one release.
type HelmRelease struct {
	*manifest.Object
	Name, Namespace string

	// Build holds it. It is nil for a release that is read from one file.
	Build *Build

	// asBuilt is its identity before Flux substitutes variables.
	asBuilt resid.ResId
	// folder is the Kustomization that applies it, if that is known.
	folder *kustomization
}

func isHelmRelease(o *manifest.Object) bool {
	return o.Kind() == kindHelmRelease && cmp.Or(identify(o).Group, helmReleaseGroup) == helmReleaseGroup
}

// newRelease takes the namespace for one that states none.
func newRelease(o *manifest.Object, namespace string) HelmRelease {
	id := identify(o)
	return HelmRelease{Object: o, Name: id.Name, Namespace: cmp.Or(id.Namespace, namespace), asBuilt: id}
}

// key names the release in a transformer file.
func (r HelmRelease) key() string {
	return HelmRelease{Name: r.asBuilt.Name, Namespace: cmp.Or(r.asBuilt.Namespace, r.Namespace)}.String()
}

// HelmStorage returns the name and namespace of Helm's records, each "" if the repository does not tell.
func (r HelmRelease) HelmStorage() (name, namespace string) {
	known := func(value string) string {
		if hasPlaceholder(value) || strings.Contains(value, "${") {
			return ""
		}
		return value
	}
	return known(r.helmName()), known(cmp.Or(r.Get("spec", "storageNamespace").Text(), r.Namespace))
}

// IsRemote reports whether the release runs in another cluster than the one that reads the repository.
func (r HelmRelease) IsRemote() bool { return r.Build.IsRemote || r.Get("spec", "kubeConfig").IsSet() }

func (r HelmRelease) upgradeMode() string { return r.Get("spec", "upgrade", "serverSideApply").Str() }

// UpgradesServerSide reports whether the next upgrade is applied so, given how the last revision was.
func (r HelmRelease) UpgradesServerSide(lastWas bool) bool {
	return r.upgradeMode() == "enabled" || lastWas && r.upgradeMode() != "disabled"
}

// InstallsServerSide is Flux's default.
func (r HelmRelease) InstallsServerSide() bool {
	return r.Get("spec", "install", "serverSideApply").Any() != false
}

// replacement reads force, which a release that is applied server-side ignores.
func (r HelmRelease) replacement() scaling.Replacement {
	isForced := func(action string) bool {
		// By default, a rollback is applied like the revision that it returns to.
		mode := r.Get("spec", action, "serverSideApply").Str()
		if mode == "" || mode == "auto" {
			mode = r.upgradeMode()
		}
		return r.Get("spec", action, "force").Any() == true && mode != "enabled"
	}
	return scaling.Replacement{OnUpgrade: isForced("upgrade"), OnRollback: isForced("rollback")}
}

func (r HelmRelease) String() string {
	return kindHelmRelease + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

func (r HelmRelease) targetNamespace() string {
	return cmp.Or(r.Get("spec", "targetNamespace").Text(), r.Namespace)
}

// helmName is the name that helm-controller gives Helm.
func (r HelmRelease) helmName() string {
	const longest = 53
	name := cmp.Or(r.Get("spec", "releaseName").Text(),
		strings.TrimPrefix(r.Get("spec", "targetNamespace").Text()+"-"+r.Name, "-"))
	if len(name) > longest {
		return fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
	}
	return name
}

// variable returns the first ${NAME} that Flux would substitute, or "".
func variable(text []byte) string {
	if found := regexp.MustCompile(`(?:^|[^$])\$\{([_a-zA-Z]\w*)`).FindSubmatch(text); found != nil {
		return "${" + string(found[1]) + "}"
	}
	return ""
}

// checkRender refuses a render that was plainly made for another release, since
// kustomize says nothing of a patch that matches no object. given is the user's -n.
func (r HelmRelease) checkRender(render engine.File, given string) error {
	rendered, err := engine.ReadRelease(render, "")
	name, namespace := r.helmName(), r.targetNamespace()
	if err != nil || strings.Contains(name+namespace, "${") {
		return err
	}
	var names, instances, namespaces []string
	for _, w := range rendered.Workloads {
		names, namespaces = append(names, w.Name), append(namespaces, w.Namespace)
		instances = append(instances, w.Get("metadata", "labels", "app.kubernetes.io/instance").Text(),
			w.Get("metadata", "labels", "release").Text())
	}
	startsAName := func(prefix string) bool {
		return prefix != "" && slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(name, prefix)
		})
	}
	// A label counts only where the names bear it out, and a chart may take either from its values.
	values := string(manifest.Marshal(r.Get("spec", "values").Any()))
	instances = append(instances, "release-name") // Helm's default
	refuse := func(what, got, want string) error {
		return r.Root().Errorf("the render has the %s %s, but Flux would use %s; render it with that, or use --render",
			what, got, want)
	}
	if i := slices.IndexFunc(instances, startsAName); i >= 0 && !slices.Contains(instances, name) &&
		!startsAName(name) {
		return refuse("release name", instances[i], name)
	}
	switch mayBeRight := slices.Contains(namespaces, "") || slices.Contains(namespaces, namespace); {
	case namespace == "":
	case given != "" && given != namespace:
		return refuse("namespace", given, namespace)
	case len(namespaces) == 0 || mayBeRight || strings.Contains(values, namespaces[0]):
	case namespaces[0] == "default":
		return refuse("namespace", namespaces[0], namespace)
	case given == "":
		return fmt.Errorf("%w. If the chart sets its own namespace, pass -n %s",
			refuse("namespace", namespaces[0], namespace), namespace)
	}
	return nil
}
