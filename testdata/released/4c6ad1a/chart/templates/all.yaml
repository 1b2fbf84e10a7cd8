apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 5
  persistentVolumeClaimRetentionPolicy:
    whenScaled: Delete
  template: {spec: {containers: [{name: app}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: db
spec:
  maxReplicas: 9
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: db
