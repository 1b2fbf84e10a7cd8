# Makes this folder a Helm 4 post-renderer. Do not install it into Helm 3.
apiVersion: v1
type: postrenderer/v1
name: kustomize-then-hpafix
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/kustomize-then-hpafix
