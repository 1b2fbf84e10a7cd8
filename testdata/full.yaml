# Autoscalers with every field, for the test that makes every single slip in them.
# That test writes the maps and lists under autoscaling.alpha.kubernetes.io as JSON text.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: example.com/web:1, resources: {requests: {cpu: 1, memory: 1Gi}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, labels: {team: shop}, annotations: {note: kept}}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: ContainerResource
      containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 500Mi}}
    - type: External
      external:
        metric:
          name: queue
          selector: {matchLabels: {queue: jobs}, matchExpressions: [{key: tier, operator: In, values: [gold]}]}
        target: {type: Value, value: "30"}
    - type: Object
      object:
        describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
        metric: {name: requests}
        target: {type: Value, value: 2k}
    - type: Pods
      pods: {metric: {name: packets}, target: {type: AverageValue, averageValue: "10"}}
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
  behavior:
    scaleUp: {selectPolicy: Max, tolerance: "0.05", policies: [{type: Percent, value: 100, periodSeconds: 15}]}
    scaleDown: {stabilizationWindowSeconds: 300, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: web
  annotations:
    autoscaling.alpha.kubernetes.io/metrics:
      - {type: Resource, resource: {name: memory, targetAverageUtilization: 70}}
      - {type: Pods, pods: {metricName: packets, targetAverageValue: "10"}}
      - {type: External, external: {metricName: queue, metricSelector: {matchLabels: {queue: jobs}}, targetValue: "30"}}
      - {type: Object, object: {metricName: requests, target: {apiVersion: v1, kind: Service, name: web}, targetValue: 2k}}
    autoscaling.alpha.kubernetes.io/behavior:
      ScaleDown: {StabilizationWindowSeconds: 300, SelectPolicy: Min, Policies: [{Type: Pods, Value: 1, PeriodSeconds: 60}]}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 8
  targetCPUUtilizationPercentage: 70
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web, envSourceContainerName: app}
  pollingInterval: 30
  initialCooldownPeriod: 60
  cooldownPeriod: 300
  idleReplicaCount: 0
  minReplicaCount: 2
  maxReplicaCount: 8
  fallback: {failureThreshold: 3, replicas: 4, behavior: currentReplicas}
  advanced:
    restoreToOriginalReplicaCount: true
    horizontalPodAutoscalerConfig:
      name: web
      behavior:
        scaleDown:
          {stabilizationWindowSeconds: 300, selectPolicy: Min, tolerance: "0.05", policies: [{type: Pods, value: 1, periodSeconds: 60}]}
    scalingModifiers: {formula: (jobs + night) / 2, target: "2", activationTarget: "1", metricType: AverageValue}
  triggers:
    - {type: cpu, name: load, metricType: Utilization, metadata: {value: "70", containerName: app}}
    - type: redis
      name: jobs
      useCachedMetrics: true
      metricType: AverageValue
      metadata: {listName: jobs, listLength: "20"}
      authenticationRef: {name: login, kind: TriggerAuthentication}
    - {type: cron, name: night, metadata: {timezone: Etc/UTC, start: 0 20 * * *, end: 0 6 * * *, desiredReplicas: "3"}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {name: web}
  minReplicaCount: 1
  triggers: [{type: memory, metricType: AverageValue, metadata: {value: 500Mi}}]
