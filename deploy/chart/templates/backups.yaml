{{- range $name, $schedule := .Values.backups.schedules }}
{{- $component := print "backup-" $name }}
{{- $it := list $ $component }}
{{- $shared := include "ferry.backupEntry" (dict "root" $ "list" "schedules" "name" $name "entry" .) | fromYaml }}
{{- if gt (len (include "ferry.name" $it)) 52 }}
{{- fail (printf "the CronJob name %s is over 52 characters; shorten the schedule's name, or set fullnameOverride" (include "ferry.name" $it)) }}
{{- end }}
{{- $backup := concat $shared.args (.extraArgs | default list) }}
{{- $prune := list "backup" "prune" (printf "--keep=%d" (.keep | default 14 | int)) }}
---
{{ include "ferry.backupAccount" (dict "root" $ "component" $component "name" $name "cluster" .cluster) }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "ferry.metadata" $it | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  timeZone: {{ .timeZone | default "Etc/UTC" | quote }}
  suspend: {{ .suspend | default false }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ .timeoutSeconds | default 3600 | int }}
      template:
        {{- include "ferry.backupPod" $it | nindent 8 }}
          restartPolicy: Never
          # A container starts only after the init containers have succeeded, so a failed backup prunes nothing.
          initContainers:
            - name: backup
              {{- include "ferry.backupStep" (dict "root" $ "url" $shared.url "args" $backup) | nindent 14 }}
          containers:
            - name: prune
              {{- include "ferry.backupStep" (dict "root" $ "url" $shared.url "args" $prune) | nindent 14 }}
{{- end }}
