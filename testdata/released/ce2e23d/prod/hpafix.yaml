# Written by `hpafix flux --render`. List this file under `transformers`, and do not edit it.
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  annotations:
    hpafix/release: "HelmRelease shop/shop"
  name: hpafix.shop.shop
patch: |
  # If this test fails, the release now has postRenderers of its own: delete the next two lines.
  - {op: test, path: /spec/postRenderers, value: null}
  - {op: add, path: /spec/postRenderers, value: []}
  - op: add
    path: "/spec/postRenderers/-"
    value:
      kustomize:
        patches:
          - patch: |
              # hpafix: requests, replicas
              - {op: test, path: "/spec/template/spec/containers/0/name", value: app}
              - {op: test, path: "/spec/template/spec/containers/0/resources", value: {}}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests", value: {cpu: 250m}}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests/memory", value: 256Mi}
              - {op: test, path: "/spec/replicas", value: 2}
              - {op: remove, path: "/spec/replicas"}
            target:
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: average-value, metric-order
              - {op: test, path: "/spec/metrics", value: [{resource: {name: cpu, target: {averageValue: 80, type: AverageValue}}, type: Resource}, {resource: {name: memory, target: {averageUtilization: 75, type: Utilization}}, type: Resource}]}
              - {op: add, path: "/spec/metrics/0/resource/target/type", value: Utilization}
              - {op: move, from: "/spec/metrics/0/resource/target/averageValue", path: "/spec/metrics/0/resource/target/averageUtilization"}
              - {op: move, from: "/spec/metrics/1", path: "/spec/metrics/0"}
            target:
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
target:
  group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  name: shop
  namespace: shop
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  annotations:
    hpafix/release: "HelmRelease shop/till"
  name: hpafix.shop.till
patch: |
  - op: add
    path: "/spec/postRenderers/-"
    value:
      kustomize:
        patches:
          - patch: |
              # hpafix: requests, replicas
              - {op: test, path: "/spec/template/spec/containers/0/name", value: app}
              - {op: test, path: "/spec/template/spec/containers/0/resources", value: {}}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests", value: {cpu: 250m}}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests/memory", value: 256Mi}
              - {op: test, path: "/spec/replicas", value: 2}
              - {op: remove, path: "/spec/replicas"}
            target:
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: average-value, metric-order
              - {op: test, path: "/spec/metrics", value: [{resource: {name: cpu, target: {averageValue: 80, type: AverageValue}}, type: Resource}, {resource: {name: memory, target: {averageUtilization: 75, type: Utilization}}, type: Resource}]}
              - {op: add, path: "/spec/metrics/0/resource/target/type", value: Utilization}
              - {op: move, from: "/spec/metrics/0/resource/target/averageValue", path: "/spec/metrics/0/resource/target/averageUtilization"}
              - {op: move, from: "/spec/metrics/1", path: "/spec/metrics/0"}
            target:
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
target:
  group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  name: till
  namespace: shop
