{{- if .Values.runtimeManager.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ferry.metadata" (list . "runtime-manager") | nindent 2 }}
data: {{- include "ferry.runtimeFiles" . | nindent 2 }}
{{- end }}
