{{- with .Values.fails }}
# The API server refuses a name in upper case.
apiVersion: v1
kind: ConfigMap
metadata:
  name: Refused
  annotations: {helm.sh/hook: {{ replace " " "," . | quote }}}
{{- end }}
