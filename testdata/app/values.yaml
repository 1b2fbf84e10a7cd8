name: web
apiVersion: apps/v1
kind: Deployment
# null leaves the field out.
replicas: 3
whenScaled: ""
# keep and keepHPA make Helm leave the workload or the HPA behind.
keep: false
keepHPA: false

hpa: true
min: 2
max: 9
# Without a request the HPA computes nothing.
request: true

# The hooks that fail, such as pre-upgrade.
fails: ""
