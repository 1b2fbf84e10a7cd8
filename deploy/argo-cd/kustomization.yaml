apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: hpafix-plugin
    files: [plugin.yaml]
patches:
  - path: sidecar.yaml
    target: {kind: Deployment, name: argocd-repo-server}
  # A target that matches nothing is no error. This empty patch fails the build if the repo server has another name.
  - patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: argocd-repo-server}}"
