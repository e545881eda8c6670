{{- if .Values.disruptionBudget.enabled }}
{{- range $name, $_ := include "ferry.enabledServices" . | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "ferry.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "ferry.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- end }}
{{- if and .Values.discovery.enabled .Values.discovery.autoscaling.enabled }}
{{- with .Values.discovery.autoscaling }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "ferry.metadata" (list $ "discovery") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "ferry.name" (list $ "discovery") }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .cpuUtilization }}}
{{- end }}
{{- end }}
