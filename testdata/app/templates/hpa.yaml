{{- if .Values.hpa }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Values.name }}
  {{- if .Values.keepHPA }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  scaleTargetRef:
    apiVersion: {{ .Values.apiVersion }}
    kind: {{ .Values.kind }}
    name: {{ .Values.name }}
  minReplicas: {{ .Values.min }}
  maxReplicas: {{ .Values.max }}
  # An idle workload keeps its pods, so only the bounds move the count.
  behavior:
    scaleDown: {selectPolicy: Disabled}
{{- end }}
