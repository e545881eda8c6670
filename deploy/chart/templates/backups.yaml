{{- /* Takes the root, a prefix's URL, and the arguments of `ferry`. */}}
{{- define "ferry.backupStep" -}}
{{- include "ferry.container" .root }}
command: [ferry]
args:
  {{- toYaml .args | nindent 2 }}
  - {{ print "--url=" .url | quote }}
  - --server={{ include "ferry.url" (list .root "mover") }}
  - --ca-file=/etc/ferry/caller/ca.crt
  - --token-file=/etc/ferry/caller/token
resources: {{- toYaml .root.Values.backups.resources | nindent 2 }}
volumeMounts:
  - {name: caller, mountPath: /etc/ferry/caller, readOnly: true}
{{- end }}

{{- range $name, $schedule := .Values.backups.schedules }}
{{- $component := print "backup-" $name }}
{{- $it := list $ $component }}
{{- $url := printf "%s/%s" (include "ferry.backupRoot" $ | required "backups.schedules needs backups.url or backups.claim") $name }}
{{- if not $.Values.mover.enabled }}{{ fail "backups.schedules needs the mover, which is turned off" }}{{ end }}
{{- if eq (empty .recipients) (empty .unencrypted) }}
{{- fail (printf "backups.schedules.%s needs either recipients or unencrypted: true, since a backup holds Secrets" $name) }}
{{- end }}
{{- $known := concat $.Values.clusters (keys ($.Values.mountedClusters | default dict)) (list ($.Values.ownCluster).name) }}
{{- if and $.Values.clusters (not (has .cluster $known)) }}
{{- fail (printf "backups.schedules.%s.cluster is not among `clusters`" $name) }}
{{- end }}
{{- if gt (len (include "ferry.name" $it)) 52 }}
{{- fail (printf "the CronJob name %s is over 52 characters; shorten the schedule's name, or set fullnameOverride" (include "ferry.name" $it)) }}
{{- end }}
{{- $backup := list "backup" (print "--from=" .cluster) }}
{{- range .namespaces }}{{ $backup = append $backup (print "--namespace=" .) }}{{ else }}{{ $backup = append $backup "--all-namespaces" }}{{ end }}
{{- range .recipients }}{{ $backup = append $backup (print "--recipient=" .) }}{{ end }}
{{- $backup = concat $backup (.extraArgs | default list) }}
{{- $prune := list "backup" "prune" (printf "--keep=%d" (.keep | default 14 | int)) }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ferry.metadata" $it | nindent 2 }}
automountServiceAccountToken: false
{{- include "ferry.grant" (dict "root" $ "component" $component "name" "calls" "rules" (include "ferry.rules.backup" (dict "name" $name "cluster" .cluster))) }}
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
        metadata:
          labels: {{- include "ferry.podLabels" $it | nindent 12 }}
          {{- with $.Values.pods.annotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          {{- include "ferry.podSpec" $it | nindent 10 }}
          restartPolicy: Never
          # A container starts only after the init containers have succeeded, so a failed backup prunes nothing.
          initContainers:
            - name: backup
              {{- include "ferry.backupStep" (dict "root" $ "url" $url "args" $backup) | nindent 14 }}
          containers:
            - name: prune
              {{- include "ferry.backupStep" (dict "root" $ "url" $url "args" $prune) | nindent 14 }}
          volumes:
            - name: caller
              projected:
                sources:
                  - {{ include "ferry.callerToken" $ }}
                  - secret:
                      name: {{ include "ferry.tlsSecret" (list $ "mover") | quote }}
                      items: [{key: ca.crt, path: ca.crt}]
{{- end }}
