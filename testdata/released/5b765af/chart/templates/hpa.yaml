{{- with .Values.autoscaling }}
{{- if .enabled -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $.Release.Name }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: {{ $.Values.kind }}
    name: {{ $.Release.Name }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          {{- toYaml .cpu | nindent 10 }}
    {{- with .memory }}
    - type: Resource
      resource:
        name: memory
        target:
          {{- toYaml . | nindent 10 }}
    {{- end }}
{{- end }}
{{- end }}
