{{- range $name, $service := include "ferry.enabledServices" . | fromYaml }}
{{- $it := list $ $name }}
{{- $grant := dict "root" $ "component" $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ferry.metadata" $it | nindent 2 }}
  {{- with $service.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- include "ferry.grant" (merge (dict "name" "calls" "rules" (include "ferry.rules.calls" $it)) $grant) }}
{{- $state := dict "name" "state" "namespace" (include "ferry.stateNamespace" $) }}
{{- include "ferry.grant" (merge $state (dict "rules" (include "ferry.rules.state" $it)) $grant) }}
{{- if eq $name "runtime-manager" }}
{{- $runtimes := dict "name" "runtimes" "namespace" (include "ferry.runtimeConfig" $ | fromYaml).namespace }}
{{- include "ferry.grant" (merge $runtimes (dict "rules" (include "ferry.rules.runtimes" $)) $grant) }}
{{- end }}
{{- end }}
