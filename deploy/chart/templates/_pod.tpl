{{/* What the Pods of the services and of the backups have in common. */}}

{{- define "ferry.podLabels" -}}
{{- merge (include "ferry.labels" . | fromYaml) (first .).Values.pods.labels | toYaml -}}
{{- end }}

{{- define "ferry.podSpec" -}}
{{- $ := first . -}}
serviceAccountName: {{ include "ferry.name" . }}
automountServiceAccountToken: false
enableServiceLinks: false
{{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
securityContext: {{ merge $restricted ($.Values.pods.securityContext | default dict) | toJson }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick $.Values.pods "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "ferry.container" -}}
{{- with .Values.image -}}
{{- $version := ternary (printf "@%s" .digest) (printf ":%s" (.tag | default $.Chart.AppVersion)) (ne .digest "") -}}
image: {{ print .repository $version | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A token for calling Ferry. No API server takes it, so a service that sees it cannot pose as the caller there. */}}
{{- define "ferry.callerToken" -}}
serviceAccountToken: {path: token, audience: {{ quote .Values.access.audience }}, expirationSeconds: 3600}
{{- end }}

{{- define "ferry.backupRoot" -}}
{{- with .Values.backups -}}
{{- if and .url .claim }}{{ fail "set backups.url or backups.claim, not both" }}{{ end -}}
{{- if .claim }}file:///backups{{ else }}{{ trimSuffix "/" .url }}{{ end -}}
{{- end -}}
{{- end }}
