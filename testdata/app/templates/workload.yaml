apiVersion: {{ .Values.apiVersion }}
kind: {{ .Values.kind }}
metadata:
  name: {{ .Values.name }}
  {{- if .Values.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  {{- if not (kindIs "invalid" .Values.replicas) }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {app: {{ .Values.name }}}
  {{- if eq .Values.kind "StatefulSet" }}
  serviceName: {{ .Values.name }}
  podManagementPolicy: Parallel
  {{- with .Values.whenScaled }}
  persistentVolumeClaimRetentionPolicy:
    whenScaled: {{ . }}
  {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  {{- end }}
  template:
    metadata:
      labels: {app: {{ .Values.name }}}
    spec:
      containers:
        - name: app
          image: example.com/app:1
          {{- if .Values.request }}
          resources: {requests: {cpu: 100m}}
          {{- end }}
