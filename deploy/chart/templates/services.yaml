{{- range $name, $service := include "ferry.enabledServices" . | fromYaml }}
{{- /* One gRPC connection stays with one replica. The headless twin lets a client connect to them all. */}}
{{- range $suffix := ternary (list "" "-headless") (list "") (eq $name "discovery") }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "ferry.name" (list $ $name) }}{{ $suffix }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "ferry.labels" (list $ $name) | nindent 4 }}
spec:
  {{- if $suffix }}
  clusterIP: None
  {{- end }}
  selector: {{- include "ferry.selector" (list $ $name) | nindent 4 }}
  ports:
    # Meshes go by the name, and must not take this for plain gRPC.
    - {name: tls-grpc, port: {{ $service.port }}, targetPort: grpc}
{{- end }}
{{- end }}
