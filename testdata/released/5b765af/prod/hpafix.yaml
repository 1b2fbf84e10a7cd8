# Written by `hpafix flux`. List this file under `transformers`, and do not edit it.
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  annotations:
    hpafix/release: "HelmRelease shop/shop"
  name: hpafix.shop.shop.1
patch: |
  # hpafix: notes what the chart renders now, for the patches below.
  - {op: copy, from: "/spec/postRenderers", path: "/metadata/annotations/hpafix-1-postRenderers"}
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
    hpafix/release: "HelmRelease shop/shop"
  name: hpafix.shop.shop.2
patch: |
  # hpafix: makes the list, if there is none.
  - {op: add, path: "/spec/postRenderers", value: []}
target:
  annotationSelector: "hpafix-1-postRenderers=null"
  group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  name: shop
  namespace: shop
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  annotations:
    hpafix/release: "HelmRelease shop/shop"
  name: hpafix.shop.shop.3
patch: |
  # hpafix: appends the repairs.
  - {op: remove, path: "/metadata/annotations/hpafix-1-postRenderers"}
  - op: add
    path: "/spec/postRenderers/-"
    value:
      kustomize:
        patches:
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources", path: "/metadata/annotations/hpafix-1-resources"}
              - {op: copy, from: "/spec/replicas", path: "/metadata/annotations/hpafix-8-replicas"}
              - {op: add, path: "/metadata/annotations/hpafix-2-requests", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-3-cpu", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-4-limits", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-5-cpu", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-6-memory", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-7-memory", value: "null"}
            target:
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources/requests", path: "/metadata/annotations/hpafix-2-requests"}
              - {op: copy, from: "/spec/template/spec/containers/0/resources/limits", path: "/metadata/annotations/hpafix-4-limits"}
            target:
              annotationSelector: "hpafix-1-resources!=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources/requests/cpu", path: "/metadata/annotations/hpafix-3-cpu"}
              - {op: copy, from: "/spec/template/spec/containers/0/resources/requests/memory", path: "/metadata/annotations/hpafix-6-memory"}
            target:
              annotationSelector: "hpafix-2-requests!=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources/limits/cpu", path: "/metadata/annotations/hpafix-5-cpu"}
              - {op: copy, from: "/spec/template/spec/containers/0/resources/limits/memory", path: "/metadata/annotations/hpafix-7-memory"}
            target:
              annotationSelector: "hpafix-4-limits!=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: requests: makes a place for it, if there is none.
              - {op: add, path: "/spec/template/spec/containers/0/resources", value: {}}
            target:
              annotationSelector: "hpafix-1-resources=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: requests: makes a place for it, if there is none.
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests", value: {}}
            target:
              annotationSelector: "hpafix-2-requests=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: requests: sets requests.cpu of container app, unless the chart now states it or a limit.
              - {op: test, path: "/spec/template/spec/containers/0/name", value: app}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests/cpu", value: 250m}
            target:
              annotationSelector: "hpafix-3-cpu=null,hpafix-5-cpu=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: requests: sets requests.memory of container app, unless the chart now states it or a limit.
              - {op: test, path: "/spec/template/spec/containers/0/name", value: app}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests/memory", value: 256Mi}
            target:
              annotationSelector: "hpafix-6-memory=null,hpafix-7-memory=null"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: replicas: an autoscaler owns the count, unless it is 0.
              # If you turn autoscaling off, generate these patches again: until then your count is dropped too.
              - {op: add, path: "/spec/replicas", value: 1}
              - {op: remove, path: "/spec/replicas"}
            target:
              annotationSelector: "hpafix-8-replicas!=0"
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: removes those notes.
              - {op: remove, path: "/metadata/annotations/hpafix-1-resources"}
              - {op: remove, path: "/metadata/annotations/hpafix-2-requests"}
              - {op: remove, path: "/metadata/annotations/hpafix-3-cpu"}
              - {op: remove, path: "/metadata/annotations/hpafix-4-limits"}
              - {op: remove, path: "/metadata/annotations/hpafix-5-cpu"}
              - {op: remove, path: "/metadata/annotations/hpafix-6-memory"}
              - {op: remove, path: "/metadata/annotations/hpafix-7-memory"}
              - {op: remove, path: "/metadata/annotations/hpafix-8-replicas"}
            target:
              group: apps
              kind: Deployment
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics", path: "/metadata/annotations/hpafix-1-metrics"}
              - {op: add, path: "/metadata/annotations/hpafix-2-resource", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-3-target", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-4-averageValue", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-5-name", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-6-resource", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-7-name", value: "null"}
            target:
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics", path: "/hpafix"}
              - {op: add, path: "/hpafix/-", value: {}}
              - {op: copy, from: "/hpafix/0/resource", path: "/metadata/annotations/hpafix-2-resource"}
              - {op: remove, path: "/hpafix"}
              - {op: copy, from: "/spec/metrics", path: "/hpafix"}
              - {op: add, path: "/hpafix/-", value: {}}
              - {op: add, path: "/hpafix/-", value: {}}
              - {op: copy, from: "/hpafix/1/resource", path: "/metadata/annotations/hpafix-6-resource"}
              - {op: remove, path: "/hpafix"}
            target:
              annotationSelector: "hpafix-1-metrics!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics/0/resource/target", path: "/metadata/annotations/hpafix-3-target"}
              - {op: copy, from: "/spec/metrics/0/resource/name", path: "/metadata/annotations/hpafix-5-name"}
            target:
              annotationSelector: "hpafix-2-resource!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics/0/resource/target/averageValue", path: "/metadata/annotations/hpafix-4-averageValue"}
            target:
              annotationSelector: "hpafix-3-target!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: average-value: mends spec.metrics[0].resource.target.averageValue, unless the chart has.
              - {op: test, path: "/spec/metrics/0/type", value: Resource}
              - {op: test, path: "/spec/metrics/0/resource/target/type", value: AverageValue}
              - {op: add, path: "/spec/metrics/0/resource/target/type", value: Utilization}
              - {op: move, from: "/spec/metrics/0/resource/target/averageValue", path: "/spec/metrics/0/resource/target/averageUtilization"}
            target:
              annotationSelector: "hpafix-4-averageValue>9,hpafix-4-averageValue<101"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics/1/resource/name", path: "/metadata/annotations/hpafix-7-name"}
            target:
              annotationSelector: "hpafix-6-resource!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: metric-order: sorts the metrics as the API server keeps them.
              - {op: move, from: "/spec/metrics/1", path: "/spec/metrics/0"}
            target:
              annotationSelector: "hpafix-5-name=cpu,hpafix-7-name=memory"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: shop
          - patch: |
              # hpafix: removes those notes.
              - {op: remove, path: "/metadata/annotations/hpafix-1-metrics"}
              - {op: remove, path: "/metadata/annotations/hpafix-2-resource"}
              - {op: remove, path: "/metadata/annotations/hpafix-3-target"}
              - {op: remove, path: "/metadata/annotations/hpafix-4-averageValue"}
              - {op: remove, path: "/metadata/annotations/hpafix-5-name"}
              - {op: remove, path: "/metadata/annotations/hpafix-6-resource"}
              - {op: remove, path: "/metadata/annotations/hpafix-7-name"}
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
  name: hpafix.shop.till.1
patch: |
  # hpafix: notes what the chart renders now, for the patches below.
  - {op: copy, from: "/spec/postRenderers", path: "/metadata/annotations/hpafix-1-postRenderers"}
target:
  group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  name: till
  namespace: shop
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  annotations:
    hpafix/release: "HelmRelease shop/till"
  name: hpafix.shop.till.2
patch: |
  # hpafix: makes the list, if there is none.
  - {op: add, path: "/spec/postRenderers", value: []}
target:
  annotationSelector: "hpafix-1-postRenderers=null"
  group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  name: till
  namespace: shop
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  annotations:
    hpafix/release: "HelmRelease shop/till"
  name: hpafix.shop.till.3
patch: |
  # hpafix: appends the repairs.
  - {op: remove, path: "/metadata/annotations/hpafix-1-postRenderers"}
  - op: add
    path: "/spec/postRenderers/-"
    value:
      kustomize:
        patches:
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources", path: "/metadata/annotations/hpafix-1-resources"}
              - {op: copy, from: "/spec/replicas", path: "/metadata/annotations/hpafix-8-replicas"}
              - {op: add, path: "/metadata/annotations/hpafix-2-requests", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-3-cpu", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-4-limits", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-5-cpu", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-6-memory", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-7-memory", value: "null"}
            target:
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources/requests", path: "/metadata/annotations/hpafix-2-requests"}
              - {op: copy, from: "/spec/template/spec/containers/0/resources/limits", path: "/metadata/annotations/hpafix-4-limits"}
            target:
              annotationSelector: "hpafix-1-resources!=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources/requests/cpu", path: "/metadata/annotations/hpafix-3-cpu"}
              - {op: copy, from: "/spec/template/spec/containers/0/resources/requests/memory", path: "/metadata/annotations/hpafix-6-memory"}
            target:
              annotationSelector: "hpafix-2-requests!=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/template/spec/containers/0/resources/limits/cpu", path: "/metadata/annotations/hpafix-5-cpu"}
              - {op: copy, from: "/spec/template/spec/containers/0/resources/limits/memory", path: "/metadata/annotations/hpafix-7-memory"}
            target:
              annotationSelector: "hpafix-4-limits!=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: requests: makes a place for it, if there is none.
              - {op: add, path: "/spec/template/spec/containers/0/resources", value: {}}
            target:
              annotationSelector: "hpafix-1-resources=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: requests: makes a place for it, if there is none.
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests", value: {}}
            target:
              annotationSelector: "hpafix-2-requests=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: requests: sets requests.cpu of container app, unless the chart now states it or a limit.
              - {op: test, path: "/spec/template/spec/containers/0/name", value: app}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests/cpu", value: 250m}
            target:
              annotationSelector: "hpafix-3-cpu=null,hpafix-5-cpu=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: requests: sets requests.memory of container app, unless the chart now states it or a limit.
              - {op: test, path: "/spec/template/spec/containers/0/name", value: app}
              - {op: add, path: "/spec/template/spec/containers/0/resources/requests/memory", value: 256Mi}
            target:
              annotationSelector: "hpafix-6-memory=null,hpafix-7-memory=null"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: replicas: an autoscaler owns the count, unless it is 0.
              # If you turn autoscaling off, generate these patches again: until then your count is dropped too.
              - {op: add, path: "/spec/replicas", value: 1}
              - {op: remove, path: "/spec/replicas"}
            target:
              annotationSelector: "hpafix-8-replicas!=0"
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: removes those notes.
              - {op: remove, path: "/metadata/annotations/hpafix-1-resources"}
              - {op: remove, path: "/metadata/annotations/hpafix-2-requests"}
              - {op: remove, path: "/metadata/annotations/hpafix-3-cpu"}
              - {op: remove, path: "/metadata/annotations/hpafix-4-limits"}
              - {op: remove, path: "/metadata/annotations/hpafix-5-cpu"}
              - {op: remove, path: "/metadata/annotations/hpafix-6-memory"}
              - {op: remove, path: "/metadata/annotations/hpafix-7-memory"}
              - {op: remove, path: "/metadata/annotations/hpafix-8-replicas"}
            target:
              group: apps
              kind: Deployment
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics", path: "/metadata/annotations/hpafix-1-metrics"}
              - {op: add, path: "/metadata/annotations/hpafix-2-resource", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-3-target", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-4-averageValue", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-5-name", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-6-resource", value: "null"}
              - {op: add, path: "/metadata/annotations/hpafix-7-name", value: "null"}
            target:
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics", path: "/hpafix"}
              - {op: add, path: "/hpafix/-", value: {}}
              - {op: copy, from: "/hpafix/0/resource", path: "/metadata/annotations/hpafix-2-resource"}
              - {op: remove, path: "/hpafix"}
              - {op: copy, from: "/spec/metrics", path: "/hpafix"}
              - {op: add, path: "/hpafix/-", value: {}}
              - {op: add, path: "/hpafix/-", value: {}}
              - {op: copy, from: "/hpafix/1/resource", path: "/metadata/annotations/hpafix-6-resource"}
              - {op: remove, path: "/hpafix"}
            target:
              annotationSelector: "hpafix-1-metrics!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics/0/resource/target", path: "/metadata/annotations/hpafix-3-target"}
              - {op: copy, from: "/spec/metrics/0/resource/name", path: "/metadata/annotations/hpafix-5-name"}
            target:
              annotationSelector: "hpafix-2-resource!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics/0/resource/target/averageValue", path: "/metadata/annotations/hpafix-4-averageValue"}
            target:
              annotationSelector: "hpafix-3-target!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: average-value: mends spec.metrics[0].resource.target.averageValue, unless the chart has.
              - {op: test, path: "/spec/metrics/0/type", value: Resource}
              - {op: test, path: "/spec/metrics/0/resource/target/type", value: AverageValue}
              - {op: add, path: "/spec/metrics/0/resource/target/type", value: Utilization}
              - {op: move, from: "/spec/metrics/0/resource/target/averageValue", path: "/spec/metrics/0/resource/target/averageUtilization"}
            target:
              annotationSelector: "hpafix-4-averageValue>9,hpafix-4-averageValue<101"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: notes what the chart renders now, for the patches below.
              - {op: copy, from: "/spec/metrics/1/resource/name", path: "/metadata/annotations/hpafix-7-name"}
            target:
              annotationSelector: "hpafix-6-resource!=null"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: metric-order: sorts the metrics as the API server keeps them.
              - {op: move, from: "/spec/metrics/1", path: "/spec/metrics/0"}
            target:
              annotationSelector: "hpafix-5-name=cpu,hpafix-7-name=memory"
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
          - patch: |
              # hpafix: removes those notes.
              - {op: remove, path: "/metadata/annotations/hpafix-1-metrics"}
              - {op: remove, path: "/metadata/annotations/hpafix-2-resource"}
              - {op: remove, path: "/metadata/annotations/hpafix-3-target"}
              - {op: remove, path: "/metadata/annotations/hpafix-4-averageValue"}
              - {op: remove, path: "/metadata/annotations/hpafix-5-name"}
              - {op: remove, path: "/metadata/annotations/hpafix-6-resource"}
              - {op: remove, path: "/metadata/annotations/hpafix-7-name"}
            target:
              group: autoscaling
              kind: HorizontalPodAutoscaler
              name: till
target:
  group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  name: till
  namespace: shop
