// Package flux knows what a HelmRelease's fields mean, and how Flux's controllers run kustomize.
//
// Flux cannot run a program as a post-renderer, so hpafix writes its repairs as kustomize patches. Three packages
// below this one do that: repository finds and renders the releases of a Git repository, patch turns repairs into
// patches, and store keeps the patches in files.
package flux

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// The kind and API group of a HelmRelease.
const (
	KindHelmRelease  = "HelmRelease"
	HelmReleaseGroup = "helm.toolkit.fluxcd.io"
)

// MayHoldRelease reports whether a kind is HelmRelease, or a list that may contain one.
func MayHoldRelease(kind string) bool { return kind == KindHelmRelease || manifest.IsList(kind) }

// IsHelmRelease reports whether an object is Flux's HelmRelease, and not another project's kind of that name.
func IsHelmRelease(o *manifest.Object) bool {
	return o.Kind() == KindHelmRelease && cmp.Or(Identify(o).Group, HelmReleaseGroup) == HelmReleaseGroup
}

// CountReleases returns how many HelmReleases an input holds.
func CountReleases(input *engine.Input) (count int) {
	for _, stream := range input.Streams {
		if !bytes.Contains(stream.Text, []byte(KindHelmRelease)) {
			continue
		}
		if read, err := manifest.Read(stream.Name, stream.Text, MayHoldRelease); err == nil {
			count += len(read.Objects)
		}
	}
	return count
}

// A HelmRelease is Flux's object for one release, from a repository or from a cluster.
type HelmRelease struct {
	*manifest.Object
	Name, Namespace string
}

// NewHelmRelease wraps an object. namespace is used if the object states none.
func NewHelmRelease(o *manifest.Object, namespace string) HelmRelease {
	id := Identify(o)
	return HelmRelease{Object: o, Name: id.Name, Namespace: cmp.Or(id.Namespace, namespace)}
}

func (r HelmRelease) String() string {
	return KindHelmRelease + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// TargetNamespace returns the namespace that the release's objects are installed in.
func (r HelmRelease) TargetNamespace() string {
	return cmp.Or(r.Get("spec", "targetNamespace").Text(), r.Namespace)
}

// HelmName returns the release name that helm-controller passes to Helm. It shortens a long name in the same way.
func (r HelmRelease) HelmName() string {
	const longest = 53
	name := cmp.Or(r.Get("spec", "releaseName").Text(),
		strings.TrimPrefix(r.Get("spec", "targetNamespace").Text()+"-"+r.Name, "-"))
	if len(name) > longest {
		return fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
	}
	return name
}

// HelmStorage returns the name and namespace under which Helm stores the release. Either is "" if it depends on a
// variable whose value is unknown.
func (r HelmRelease) HelmStorage() (name, namespace string) {
	known := func(value string) string {
		if HasPlaceholder(value) || strings.Contains(value, "${") {
			return ""
		}
		return value
	}
	return known(r.HelmName()), known(cmp.Or(r.Get("spec", "storageNamespace").Text(), r.Namespace))
}

// HasKubeConfig reports whether the release runs in another cluster than its HelmRelease.
func (r HelmRelease) HasKubeConfig() bool { return r.Get("spec", "kubeConfig").IsSet() }

func (r HelmRelease) upgradeMode() string { return r.Get("spec", "upgrade", "serverSideApply").Str() }

// UpgradesServerSide reports whether the next upgrade is applied server-side. By default it is applied like the
// last revision.
func (r HelmRelease) UpgradesServerSide(lastWasServerSide bool) bool {
	switch r.upgradeMode() {
	case "enabled":
		return true
	case "disabled":
		return false
	}
	return lastWasServerSide
}

// InstallsServerSide reports whether the install is applied server-side. It assumes Flux's default, so the caller
// must account for the feature gate UseHelm3Defaults.
func (r HelmRelease) InstallsServerSide() bool {
	return r.Get("spec", "install", "serverSideApply").Any() != false
}

// RollsBack reports whether Flux rolls a failed upgrade back.
func (r HelmRelease) RollsBack() bool {
	upgrade := r.Get("spec", "upgrade")
	remediation := upgrade.Get("remediation")
	if upgrade.Get("strategy", "name").Str() == "RetryOnFailure" || remediation.Get("strategy").Str() == "uninstall" {
		return false
	}
	retries, _ := remediation.Get("retries").Int()
	return retries != 0 || remediation.Get("remediateLastFailure").Any() == true
}

// Replacement returns which actions replace objects instead of patching them. That is what force asks for, but Flux
// ignores force in an action that is applied server-side.
func (r HelmRelease) Replacement() scaling.Replacement {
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
