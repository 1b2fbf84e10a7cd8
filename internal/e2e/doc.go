// Package e2e tests the built program with real Helm 3 and 4, kustomize,
// helmfile and a Kubernetes control plane on loopback. Run it with .ci/e2e,
// which installs them and sets the build tag.
package e2e
