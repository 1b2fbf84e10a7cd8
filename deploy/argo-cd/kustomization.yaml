apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: hpafix-plugin
    files: [plugin.yaml]
patches:
  - path: sidecar.yaml
