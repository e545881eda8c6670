{{/* Names, labels and addresses. A template that is about one component takes (list $ NAME). */}}

{{/* Cut so that the longest suffix still fits into a Service's name. */}}
{{- define "ferry.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-ferry" .Release.Name) (contains "ferry" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{- define "ferry.name" -}}
{{ include "ferry.fullname" (first .) }}-{{ last . }}
{{- end }}

{{/* Each service's key in the values, and its port. */}}
{{- define "ferry.services" -}}
discovery: {key: discovery, port: 7401}
inventory: {key: inventory, port: 7402}
mover: {key: mover, port: 7403}
runtime-manager: {key: runtimeManager, port: 7404}
{{- end }}

{{/* Those that are turned on, with their values. */}}
{{- define "ferry.enabledServices" -}}
{{- $enabled := dict -}}
{{- range $name, $service := include "ferry.services" . | fromYaml -}}
{{- $values := get $.Values $service.key -}}
{{- if $values.enabled }}{{ $_ := set $enabled $name (merge $service $values) }}{{ end -}}
{{- end -}}
{{- toYaml $enabled -}}
{{- end }}

{{- define "ferry.port" -}}
{{ (get (include "ferry.services" . | fromYaml) (last .)).port }}
{{- end }}

{{- define "ferry.url" -}}
https://{{ include "ferry.name" . }}.{{ (first .).Release.Namespace }}.svc:{{ include "ferry.port" . }}
{{- end }}

{{/* The name that resolves to each ready pod, unless the certificates are the user's own, which may lack it. */}}
{{- define "ferry.replicasUrl" -}}
{{- $suffix := ternary "" "-headless" (eq (first .).Values.tls.source "secrets") -}}
https://{{ include "ferry.name" . }}{{ $suffix }}.{{ (first .).Release.Namespace }}.svc:{{ include "ferry.port" . }}
{{- end }}

{{- define "ferry.selector" -}}
app.kubernetes.io/name: ferry
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "ferry.labels" -}}
{{- $ := first . -}}
{{ include "ferry.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The metadata of an object that is named after its component, in the release's namespace. */}}
{{- define "ferry.metadata" -}}
name: {{ include "ferry.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "ferry.labels" . | nindent 2 }}
{{- end }}

{{- define "ferry.stateNamespace" -}}
{{ .Values.stateNamespace | default .Release.Namespace }}
{{- end }}

{{/* The stand-in configuration keeps its Runtimes in the release's namespace: that exists, and KIM acts only in kcp-system. */}}
{{- define "ferry.runtimeConfig" -}}
{{- $standIn := set (.Files.Get "files/runtime-config.yaml" | fromYaml) "namespace" .Release.Namespace -}}
{{- merge (deepCopy (.Values.runtimeManager.config | default $standIn)) (dict "namespace" "kcp-system") | toYaml -}}
{{- end }}

{{- define "ferry.servesMetrics" -}}
{{ if or .Values.metrics.enabled .Values.metrics.podMonitor }}true{{ end }}
{{- end }}

{{- define "ferry.tlsSecret" -}}
{{- $ := first . -}}
{{- $key := (get (include "ferry.services" . | fromYaml) (last .)).key -}}
{{- $given := (get $.Values $key).tlsSecret -}}
{{- if eq $.Values.tls.source "secrets" -}}
{{ required (printf "tls.source is secrets, so set %s.tlsSecret" $key) $given }}
{{- else if $given -}}
{{ fail (printf "%s.tlsSecret is used only with tls.source=secrets" $key) }}
{{- else -}}
{{ include "ferry.name" . }}-tls
{{- end -}}
{{- end }}

{{/* localhost is for kubectl port-forward. */}}
{{- define "ferry.dnsNames" -}}
{{- $ := first . -}}
{{- $names := list -}}
{{- range ternary (list "discovery" "discovery-headless") (rest .) (eq (last .) "discovery") -}}
{{- $short := include "ferry.name" (list $ .) -}}
{{- $long := printf "%s.%s.svc" $short $.Release.Namespace -}}
{{- $names = concat $names (list $short (trimSuffix ".svc" $long) $long (printf "%s.%s" $long $.Values.clusterDomain)) -}}
{{- end -}}
{{- concat $names (list "localhost") $.Values.tls.extraNames | toJson -}}
{{- end }}
