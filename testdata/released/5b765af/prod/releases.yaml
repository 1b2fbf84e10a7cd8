apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  interval: 1h
  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: till, namespace: shop}
spec:
  interval: 1h
  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system}}}
  postRenderers:
    - kustomize: {images: [{name: example.com/shop, newTag: "2"}]}
