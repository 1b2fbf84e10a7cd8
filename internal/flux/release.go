package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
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
}

// newRelease takes the namespace for one that states none.
func newRelease(o *manifest.Object, namespace string) HelmRelease {
	return HelmRelease{o, identify(o).Name, cmp.Or(identify(o).Namespace, namespace)}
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
	rendered, err := engine.ReadRelease(render, nil, "")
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
	switch {
	case namespace == "":
	case given != "" && given != namespace:
		return refuse("namespace", given, namespace)
	case len(namespaces) == 0 || slices.Contains(namespaces, "") || slices.Contains(namespaces, namespace) ||
		strings.Contains(values, namespaces[0]):
	case namespaces[0] == "default":
		return refuse("namespace", namespaces[0], namespace)
	case given == "":
		return fmt.Errorf("%w. If the chart sets its own namespace, pass -n %s",
			refuse("namespace", namespaces[0], namespace), namespace)
	}
	return nil
}
