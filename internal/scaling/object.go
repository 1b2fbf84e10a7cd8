// Package scaling reads manifests as Kubernetes' autoscaling does: which
// autoscaler drives which workload, by which metrics, over which pods. Its
// types are views, so they show each edit as soon as it is made.
package scaling

import (
	"cmp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
)

// An Object is a Kubernetes object of a kind that hpafix reads. The table in kinds.go lists those.
type Object struct {
	*manifest.Object
	Info       *KindInfo
	Kind, Name string
	// Namespace is the object's own or the release's, and "" if neither is known.
	Namespace string
	// Outside marks an object that is not part of the release: read, never written.
	Outside bool

	live, hook bool
}

// newObject returns nil for a kind that is not in the table.
func newObject(m *manifest.Object, namespace string) *Object {
	info := kindOf(m)
	if info == nil {
		return nil
	}
	o := &Object{Object: m, Info: info, Kind: info.Kind}
	o.readMetadata(namespace)
	return o
}

// readMetadata keeps what every rule asks for.
func (o *Object) readMetadata(namespace string) {
	metadata := o.Get("metadata")
	o.Name = metadata.Get("name").Text()
	if o.Kind != "Namespace" {
		o.Namespace = cmp.Or(metadata.Get("namespace").Text(), namespace)
	}
	// The API server sets these fields, but a chart's author may have pasted them into a template.
	hasServerFields := metadata.Get("uid").Text() != "" || metadata.Get("resourceVersion").Text() != ""
	o.live = hasServerFields && o.Source() == ""
	o.hook = IsHook(o.Object)
}

// String names the object for a message.
func (o *Object) String() string { return strings.TrimSpace(o.Kind + " " + o.Name) }

func (o *Object) hasKindAndNameOf(other *Object) bool {
	return o.Kind == other.Kind && o.Name == other.Name
}

// ID names the object as a cluster does, in every API version and every revision of a release.
func (o *Object) ID() resid.ResId {
	return resid.NewResIdWithNamespace(resid.Gvk{Group: o.Info.Group(), Kind: o.Kind}, o.Name, o.Namespace)
}

// Argument names an object of a kind in the table as kubectl takes it.
func Argument(id resid.ResId) string {
	if KindOf(id).IsCustom() {
		return strings.ToLower(id.Kind) + "." + id.Group + "/" + id.Name
	}
	return strings.ToLower(id.Kind) + "/" + id.Name
}

// SetAPIVersion returns the edits that give the object another API version. An
// item of a typed List takes its kind and version from the List only if it states neither.
func (o *Object) SetAPIVersion(apiVersion string) []manifest.Edit {
	edits := []manifest.Edit{o.Get("apiVersion").Set(apiVersion)}
	if kind := o.Get("kind"); !kind.IsSet() && o.Object.Kind() != "" {
		edits = append(edits, kind.Set(o.Kind))
	}
	return edits
}

// Annotation returns one of the object's own annotations.
func (o *Object) Annotation(name string) manifest.Value {
	return o.Get("metadata", "annotations", name)
}

// Live reports whether the object is checked as it runs in a cluster, by its status too, rather than as a render.
func (o *Object) Live() bool { return o.live }

// Maker names the object that controls this one, or returns "".
func (o *Object) Maker() string {
	kind, name := o.controller()
	return strings.TrimSpace(kind + " " + name)
}

// IsMadeByKEDA reports whether the object is one that KEDA overwrites.
func (o *Object) IsMadeByKEDA() bool {
	kind, _ := o.controller()
	return kind == kindScaledObject
}

// controller returns the kind and name of the object that made this one.
func (o *Object) controller() (kind, name string) {
	for _, owner := range o.Get("metadata", "ownerReferences").Items() {
		if owner.Get("controller").Any() == true {
			return owner.Get("kind").Str(), owner.Get("name").Text()
		}
	}
	return "", ""
}
