{{/* What scheduled backups and snapshots have in common. */}}

{{/* The components that call the mover for them. */}}
{{- define "ferry.backupComponents" -}}
{{- $components := list -}}
{{- range $name, $_ := .Values.backups.schedules }}{{ $components = append $components (print "backup-" $name) }}{{ end -}}
{{- range $name, $_ := .Values.backups.snapshots }}{{ $components = append $components (print "snapshots-" $name) }}{{ end -}}
{{- toJson $components -}}
{{- end }}

{{/* Checks an entry, and gives its URL and the first arguments of `ferry`. Takes root, list, name and entry. */}}
{{- define "ferry.backupEntry" -}}
{{- $values := .root.Values -}}
{{- $path := printf "backups.%s.%s" .list .name -}}
{{- $backupRoot := include "ferry.backupRoot" .root | required (printf "backups.%s needs backups.url or backups.claim" .list) -}}
{{- if not $values.mover.enabled }}{{ fail (printf "backups.%s needs the mover, which is turned off" .list) }}{{ end -}}
{{- if eq (empty .entry.recipients) (empty .entry.unencrypted) }}
{{- fail (printf "%s needs either recipients or unencrypted: true, since a backup holds Secrets" $path) }}
{{- end }}
{{- $known := concat $values.clusters (keys ($values.mountedClusters | default dict)) (list ($values.ownCluster).name) }}
{{- if and $values.clusters (not (has .entry.cluster $known)) }}
{{- fail (printf "%s.cluster is not among `clusters`" $path) }}
{{- end -}}
url: {{ printf "%s/%s" $backupRoot .name | quote }}
args:
  - backup
  - --from={{ .entry.cluster }}
  {{- range .entry.namespaces }}
  - --namespace={{ . }}
  {{- else }}
  - --all-namespaces
  {{- end }}
  {{- range .entry.recipients }}
  - --recipient={{ . }}
  {{- end }}
{{- end }}

{{/* A component's account and its rights. Takes root, component, and the name and cluster of its entry. */}}
{{- define "ferry.backupAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ferry.metadata" (list .root .component) | nindent 2 }}
automountServiceAccountToken: false
{{- include "ferry.grant" (dict "root" .root "component" .component "name" "calls" "rules" (include "ferry.rules.backup" .)) }}
{{- end }}

{{/* A Pod, up to its containers. Takes (list $ NAME). */}}
{{- define "ferry.backupPod" -}}
{{- $ := first . -}}
metadata:
  labels: {{- include "ferry.podLabels" . | nindent 4 }}
  {{- with $.Values.pods.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- include "ferry.podSpec" . | nindent 2 }}
  volumes:
    - name: caller
      projected:
        sources:
          - {{ include "ferry.callerToken" $ }}
          - secret:
              name: {{ include "ferry.tlsSecret" (list $ "mover") | quote }}
              items: [{key: ca.crt, path: ca.crt}]
{{- end }}

{{/* A container. Takes the root, a prefix's URL, and the arguments of `ferry`. */}}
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
