package scaling

import "strings"

// A Tool is what deploys an object.
type Tool string

// The tools. Each value is what a message calls one deployment by that tool.
const (
	Helm   Tool = "Helm release"
	Flux   Tool = "HelmRelease"
	ArgoCD Tool = "Argo CD application"
)

// A Replacement says when a tool replaces a workload whole, which resets a count that it does not state to one.
type Replacement struct{ OnUpgrade, OnRollback bool }

// An Owner is the release or application that deploys a running object, and so the place for a lasting change.
// The zero value is none.
type Owner struct {
	Tool            Tool
	Namespace, Name string
}

// Owner reads the labels and annotations that each tool leaves. The label managed-by alone proves nothing.
func (o *Object) Owner() Owner {
	label := func(name string) string { return o.Get("metadata", "labels", name).Text() }
	// Flux comes first, since its objects have Helm's marks too.
	if name := label("helm.toolkit.fluxcd.io/name"); name != "" {
		return Owner{Flux, label("helm.toolkit.fluxcd.io/namespace"), name}
	}
	// Controllers copy annotations, so this one counts only where it names this very object.
	application, tracked, _ := strings.Cut(o.Annotation("argocd.argoproj.io/tracking-id").Str(), ":")
	if strings.HasSuffix(tracked, "/"+o.Kind+":"+o.Namespace+"/"+o.Name) {
		if namespace, name, qualified := strings.Cut(application, "_"); qualified {
			return Owner{ArgoCD, namespace, name}
		}
		return Owner{ArgoCD, "", application}
	}
	if name := o.Annotation("meta.helm.sh/release-name").Text(); name != "" {
		return Owner{Helm, o.Annotation("meta.helm.sh/release-namespace").Text(), name}
	}
	return Owner{}
}

func (o Owner) String() string {
	return strings.TrimSpace(string(o.Tool) + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"))
}
