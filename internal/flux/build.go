package flux

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A Build is what kustomize or flux made of a repository: HelmReleases, and the objects that they refer to.
type Build struct {
	Releases []HelmRelease

	objects []*manifest.Object
	// namespace is for the objects that state none.
	namespace string
}

// ReadBuild reads an input again, for the kinds that the filter passes over.
func ReadBuild(input *engine.Input, namespace string) (*Build, error) {
	b := &Build{namespace: namespace}
	for _, stream := range input.Streams {
		objects, err := stream.Everything()
		if err != nil {
			return nil, err
		}
		b.objects = append(b.objects, objects...)
	}
	seen := map[string]bool{}
	for _, o := range b.objects {
		if r := newRelease(o, namespace); o.Kind() == kindHelmRelease &&
			cmp.Or(identify(o).Group, helmReleaseGroup) == helmReleaseGroup {
			if seen[r.String()] {
				return nil, o.Root().Errorf("a second %s; pass one environment's build at a time", r)
			}
			b.Releases, seen[r.String()] = append(b.Releases, r), true
		}
	}
	return b, nil
}

// CountReleases returns how many HelmReleases an input holds.
func CountReleases(input *engine.Input) (count int) {
	for _, stream := range input.Streams {
		if !bytes.Contains(stream.Text, []byte(kindHelmRelease)) {
			continue
		}
		if read, err := manifest.Read(stream.Name, stream.Text, mayHoldRelease); err == nil {
			count += len(read.Objects)
		}
	}
	return count
}

func (b *Build) namespaceOf(o *manifest.Object) string {
	return cmp.Or(identify(o).Namespace, b.namespace)
}

// find follows a reference from a namespace.
func (b *Build) find(reference manifest.Value, namespace string) (*manifest.Object, error) {
	kind, name := reference.Get("kind").Str(), reference.Get("name").Text()
	namespace = cmp.Or(reference.Get("namespace").Text(), namespace)
	for _, o := range b.objects {
		if o.Kind() == kind && identify(o).Name == name && b.namespaceOf(o) == namespace {
			return o, nil
		}
	}
	return nil, fmt.Errorf("%s %s/%s is not in the input", kind, namespace, name)
}

// checkPlain returns an error if Flux would decrypt, or substitute in, some text of an object.
func checkPlain(o *manifest.Object, text []byte) error {
	const substitute = "kustomize.toolkit.fluxcd.io/substitute"
	isExempt := o.Get("metadata", "annotations", substitute).Str() == "disabled" ||
		o.Get("metadata", "labels", substitute).Str() == "disabled"
	switch name, what := variable(text), o.Kind()+" "+identify(o).Name; {
	case bytes.Contains(text, []byte("ENC[AES256_GCM")), bytes.Contains(text, []byte("**SOPS**")):
		return fmt.Errorf("%s is encrypted with SOPS; pass it decrypted, or with stand-in values", what)
	case name != "" && !isExempt:
		if o.Kind() == kindSecret {
			name = "${...}"
		}
		return fmt.Errorf("%s has an unresolved %s; build with `flux build`, or annotate it with %s: "+
			"disabled if that is plain text", what, name, substitute)
	}
	return nil
}

// beside returns the objects next to a release that bear on it, such as a LimitRange, or an autoscaler for
// one of its workloads.
func (b *Build) beside(r HelmRelease, render engine.File) ([]*manifest.Object, error) {
	rendered, err := engine.ReadRelease(render, nil, r.targetNamespace())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(b.objects), func(o *manifest.Object) bool {
		if !scaling.Known(o) || b.namespaceOf(o) != r.targetNamespace() ||
			slices.Contains(scaling.TemplateKinds(), o.Kind()) {
			return true
		}
		target := o.Get("spec", "scaleTargetRef", "name")
		return target.IsSet() && !slices.ContainsFunc(rendered.Workloads, func(w *scaling.Workload) bool {
			return w.Name == target.Text()
		})
	}), nil
}

// apiVersions returns what the build's CRDs add to a cluster's capabilities.
func (b *Build) apiVersions() (versions []string) {
	for _, o := range b.objects {
		if o.Kind() != "CustomResourceDefinition" {
			continue
		}
		for _, version := range o.Get("spec", "versions").Items() {
			groupVersion := o.Get("spec", "group").Text() + "/" + version.Get("name").Text()
			versions = append(versions, groupVersion, groupVersion+"/"+o.Get("spec", "names", "kind").Text())
		}
	}
	for groupVersion, kinds := range builtInKinds {
		for kind := range strings.FieldsSeq(kinds) {
			versions = append(versions, groupVersion+"/"+kind)
		}
	}
	return versions
}

// builtInKinds are capabilities that every cluster gives a chart, and `helm template` does not.
var builtInKinds = map[string]string{
	"v1": "ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ReplicationController " +
		"ResourceQuota Secret Service ServiceAccount",

	"admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingAdmissionPolicy " +
		"ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
	"apiextensions.k8s.io/v1":         "CustomResourceDefinition",
	"apiregistration.k8s.io/v1":       "APIService",
	"apps/v1":                         "DaemonSet Deployment ReplicaSet StatefulSet",
	"autoscaling/v1":                  "HorizontalPodAutoscaler",
	"autoscaling/v2":                  "HorizontalPodAutoscaler",
	"batch/v1":                        "CronJob Job",
	"certificates.k8s.io/v1":          "CertificateSigningRequest",
	"coordination.k8s.io/v1":          "Lease",
	"discovery.k8s.io/v1":             "EndpointSlice",
	"flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
	"networking.k8s.io/v1":            "Ingress IngressClass NetworkPolicy",
	"node.k8s.io/v1":                  "RuntimeClass",
	"policy/v1":                       "PodDisruptionBudget",
	"rbac.authorization.k8s.io/v1":    "ClusterRole ClusterRoleBinding Role RoleBinding",
	"scheduling.k8s.io/v1":            "PriorityClass",
	"storage.k8s.io/v1":               "CSIDriver CSIStorageCapacity StorageClass",
}
