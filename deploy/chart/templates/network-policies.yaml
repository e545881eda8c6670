{{- /* Health needs no rule: a policy never keeps the kubelet from a Pod on its own node. */}}
{{- /* A policy sees the port of the DNS Pod, not of its Service. On OpenShift that is 5353. */}}
{{- define "ferry.commonEgress" -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
{{- with .Values.networkPolicy.extraEgress }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "ferry.peer" -}}
- podSelector:
    matchLabels: {{- include "ferry.selector" . | nindent 6 }}
{{- end }}

{{- define "ferry.portOfUrl" -}}
{{- $url := urlParse . -}}
{{- regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary "443" "80" (eq $url.scheme "https")) -}}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $jobs := include "ferry.backupComponents" . | fromJsonArray }}
{{- $ownCallers := dict "discovery" (list "mover") "inventory" (list "mover") "mover" $jobs }}
{{- $urls := dict "mover" (list .Values.mover.discoveryUrl .Values.mover.inventoryUrl) }}
{{- $_ := set $urls "runtime-manager" (list (dig "provisioner" "url" "" .Values.runtimeManager.config)) }}

{{- range $name, $service := include "ferry.enabledServices" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "ferry.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "ferry.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers, or with no ports, would admit all. */}}
  ingress:
    {{- range get $ownCallers $name | default list }}
    - ports: [{port: {{ $service.port }}}]
      from: {{- include "ferry.peer" (list $ .) | nindent 8 }}
    {{- end }}
    {{- with $policy.callers }}
    - ports: [{port: {{ $service.port }}}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if and (include "ferry.servesMetrics" $) $policy.scrapers }}
    - ports: [{port: 9090}]
      from: {{- toYaml $policy.scrapers | nindent 8 }}
    {{- end }}
  egress:
    {{- include "ferry.commonEgress" $ | nindent 4 }}
    {{- range $policy.egressPorts }}
    - ports: [{port: {{ . }}}]
    {{- end }}
    {{- range append (get $urls $name | default list) $.Values.tracing.otlpEndpoint | compact }}
    - ports: [{port: {{ include "ferry.portOfUrl" . }}}]
    {{- end }}
    {{- if eq $name "mover" }}
    {{- range list "discovery" "inventory" }}
    - ports: [{port: {{ include "ferry.port" (list $ .) }}}]
      to: {{- include "ferry.peer" (list $ .) | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}

{{- range $jobs }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "ferry.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "ferry.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "ferry.commonEgress" $ | nindent 4 }}
    - ports: [{port: {{ include "ferry.port" (list $ "mover") }}}]
      to: {{- include "ferry.peer" (list $ "mover") | nindent 8 }}
{{- end }}
{{- end }}
