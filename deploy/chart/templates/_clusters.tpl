{{/* How discovery, the inventory and the mover reach the clusters that are not registered in Secrets. An upgrade that
reuses the values of an older release has none of these keys. */}}

{{- define "ferry.kubeconfigs" -}}
{{- range $name, $it := .Values.mountedClusters }}
{{- if eq (empty $it.audience) (empty $it.exec) }}
{{- fail (printf "mountedClusters.%s needs either audience or exec" $name) }}
{{- end }}
{{- if eq ($it.audience | default "") $.Values.access.audience }}
{{- fail (printf "mountedClusters.%s.audience is that of Ferry's callers, so that cluster could call as the service" $name) }}
{{- end }}
{{- $user := ternary (dict "tokenFile" (print $name ".token")) (dict "exec" $it.exec) (empty $it.exec) }}
{{- $config := dict "apiVersion" "v1" "kind" "Config" "current-context" $name }}
{{- $_ := set $config "contexts" (list (dict "name" $name "context" (dict "cluster" $name "user" $name))) }}
{{- $_ := set $config "clusters" (list (dict "name" $name "cluster" $it.cluster)) }}
{{- $_ := set $config "users" (list (dict "name" $name "user" $user)) }}
{{ $name }}.kubeconfig: {{ toJson $config | quote }}
{{- end }}
{{- end }}

{{- define "ferry.parts.clusters" -}}
{{- $plugins := .Values.plugins | default dict -}}
args:
  {{- with (.Values.ownCluster).name }}
  - --in-cluster-name={{ . }}
  {{- end }}
  {{- range $name, $_ := .Values.mountedClusters }}
  - --kubeconfig={{ $name }}=/etc/ferry/clusters/{{ $name }}.kubeconfig
  {{- end }}
mounts:
  {{- if .Values.mountedClusters }}
  - {name: clusters, mountPath: /etc/ferry/clusters, readOnly: true}
  {{- end }}
  {{- if $plugins.volume }}
  - {name: plugins, mountPath: /plugins, readOnly: true}
  {{- /* Plugins keep a cache, and the root is read-only. */}}
  - {name: scratch, mountPath: /tmp}
  {{- end }}
volumes:
  {{- with .Values.mountedClusters }}
  - name: clusters
    projected:
      sources:
        - configMap: {name: {{ include "ferry.name" (list $ "clusters") }}}
        {{- range $name, $it := . }}
        {{- with $it.audience }}
        - serviceAccountToken: {path: {{ $name }}.token, audience: {{ quote . }}, expirationSeconds: 3600}
        {{- end }}
        {{- end }}
  {{- end }}
  {{- with $plugins.volume }}
  - {{ merge (dict "name" "plugins") . | toJson }}
  - {name: scratch, emptyDir: {sizeLimit: 64Mi}}
  {{- end }}
initContainers: {{ toJson $plugins.initContainers }}
{{- if .Values.mountedClusters }}
# The services read a kubeconfig once, and the files that it names again and again.
annotations:
  checksum/clusters: {{ include "ferry.kubeconfigs" . | sha256sum | quote }}
{{- end }}
{{- end }}
