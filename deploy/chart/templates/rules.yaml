{{- if .Values.rules }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ferry.metadata" (list . "rules") | nindent 2 }}
data:
  chart: {{ dict "rules" .Values.rules | toYaml | quote }}
{{- end }}
