{{- $metadata := include "ferry.metadata" (list . "monitoring") | fromYaml }}
{{- $_ := mergeOverwrite $metadata.labels .Values.metrics.labels }}
{{- if .Values.metrics.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ferry
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  jobLabel: app.kubernetes.io/component
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- if .Values.metrics.alerts }}
{{- if not (include "ferry.servesMetrics" .) }}{{ fail "metrics.alerts needs metrics.enabled or metrics.podMonitor" }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- with .Values.backups.snapshots }}
{{- $backupRoot := include "ferry.backupRoot" $ }}
{{- /* The mover's label spells such a URL in its own way, and the alert would never clear. */}}
{{- if regexMatch "[^!-~]|%" $backupRoot }}{{ fail "the alert on snapshots needs a backups.url in ASCII and without %" }}{{ end }}
    - name: ferry-snapshots
      rules:
        {{- range $name, $_ := . }}
        - record: ferry:snapshots_expected
          expr: vector(1)
          labels:
            namespace: {{ quote $.Release.Namespace }}
            management_cluster: {{ quote .cluster }}
            prefix: {{ printf "%s/%s" $backupRoot $name | quote }}
        {{- end }}
{{- end }}
{{- end }}
