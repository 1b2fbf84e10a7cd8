kind: Deployment
replicas: 2
image: example.com/shop:1
resources: {}
# A second container, which never has a request.
sidecar: false

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 6
  cpu:
    type: AverageValue
    averageValue: 80
  memory:
    type: Utilization
    averageUtilization: 75
