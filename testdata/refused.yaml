# The API server refuses this, and Helm applies it after the workloads.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: refused}
spec: {}
