{{- range $name, $entry := .Values.backups.snapshots }}
{{- $component := print "snapshots-" $name }}
{{- $it := list $ $component }}
{{- $shared := include "ferry.backupEntry" (dict "root" $ "list" "snapshots" "name" $name "entry" .) | fromYaml }}
{{- if hasKey ($.Values.backups.schedules | default dict) $name }}
{{- fail (printf "backups.snapshots.%s has the name of a schedule, and each would prune the other's archives" $name) }}
{{- end }}
{{- $args := concat $shared.args (list "--snapshot" "--follow") }}
{{- if .withProviders }}{{ $args = append $args "--with-providers" }}{{ end }}
{{- if and .withProviders .unencrypted }}{{ $args = append $args "--unencrypted" }}{{ end }}
{{- $flags := dict "intervalSeconds" "--interval=%ds" "keep" "--keep=%d" "keepHourly" "--keep-hourly=%d" "keepDaily" "--keep-daily=%d" }}
{{- range $key, $flag := $flags }}
{{- if hasKey $entry $key }}{{ $args = append $args (printf $flag (get $entry $key | int)) }}{{ end }}
{{- end }}
{{- $args = concat $args (.extraArgs | default list) }}
---
{{ include "ferry.backupAccount" (dict "root" $ "component" $component "name" $name "cluster" .cluster) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ferry.metadata" $it | nindent 2 }}
spec:
  # A second one would write every snapshot again. A rollout's brief overlap is harmless, and leaves no gap.
  replicas: 1
  selector:
    matchLabels: {{- include "ferry.selector" $it | nindent 6 }}
  template:
    {{- include "ferry.backupPod" $it | nindent 4 }}
      containers:
        - name: follow
          {{- include "ferry.backupStep" (dict "root" $ "url" $shared.url "args" $args) | nindent 10 }}
{{- end }}
