{{/* The arguments, mounts and volumes of each service. */}}

{{- define "ferry.parts" -}}
{{- $ := first . -}}
{{- $address := $.Values.listenAddress -}}
{{- $hasRules := and $.Values.rules (has (last .) (list "discovery" "mover")) -}}
args:
  - --listen={{ $address }}:{{ include "ferry.port" . }}
  - --health-listen={{ $address }}:7400
  - --in-cluster
  - --service-account-dir=/var/run/secrets/kubernetes.io/serviceaccount
  - --state-namespace={{ include "ferry.stateNamespace" $ }}
  - --tls-cert-file=/etc/ferry/tls/tls.crt
  - --tls-key-file=/etc/ferry/tls/tls.key
  - {{ print "--token-audience=" $.Values.access.audience | quote }}
  {{- if $.Values.access.clientCaSecret }}
  - --client-ca-file=/etc/ferry/client-ca/ca.crt
  {{- end }}
  {{- range $.Values.access.allowedOrigins }}
  - {{ print "--allow-origin=" . | quote }}
  {{- end }}
  {{- if include "ferry.servesMetrics" $ }}
  - --metrics-listen={{ $address }}:9090
  - --allow-unauthenticated-metrics
  {{- end }}
  {{- with $.Values.tracing.otlpEndpoint }}
  - {{ print "--otlp-endpoint=" . | quote }}
  {{- end }}
  {{- if $.Values.tracing.caSecret }}
  {{- if not (hasPrefix "https://" $.Values.tracing.otlpEndpoint) }}{{ fail "tracing.caSecret needs an https:// tracing.otlpEndpoint" }}{{ end }}
  - --otlp-ca-file=/etc/ferry/otlp/ca.crt
  {{- end }}
  {{- if $hasRules }}
  - --rules=/etc/ferry/rules/chart
  {{- end }}
mounts:
  {{- if $hasRules }}
  - {name: rules, mountPath: /etc/ferry/rules, readOnly: true}
  {{- end }}
  {{- if $.Values.tracing.caSecret }}
  - {name: otlp, mountPath: /etc/ferry/otlp, readOnly: true}
  {{- end }}
  - {name: service-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  - {name: tls, mountPath: /etc/ferry/tls, readOnly: true}
  {{- if $.Values.access.clientCaSecret }}
  - {name: client-ca, mountPath: /etc/ferry/client-ca, readOnly: true}
  {{- end }}
volumes:
  - name: service-account
    projected:
      sources:
        - serviceAccountToken: {path: token, expirationSeconds: 3600}
        - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
  - name: tls
    secret: {secretName: {{ include "ferry.tlsSecret" . | quote }}}
  {{- with $.Values.tracing.caSecret }}
  - name: otlp
    secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
  {{- end }}
  {{- with $.Values.access.clientCaSecret }}
  - name: client-ca
    secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
  {{- end }}
{{- if $hasRules }}
  - name: rules
    configMap: {name: {{ include "ferry.name" (list $ "rules") }}}
# The services read their rules once.
annotations:
  checksum/rules: {{ toYaml $.Values.rules | sha256sum | quote }}
{{- end }}
{{- end }}

{{- define "ferry.parts.discovery" }}{}{{ end }}

{{- define "ferry.parts.inventory" }}{}{{ end }}

{{- define "ferry.parts.mover" -}}
{{- $backups := .Values.backups -}}
args:
  - {{ print "--discovery=" (.Values.mover.discoveryUrl | default (include "ferry.replicasUrl" (list . "discovery"))) | quote }}
  - {{ print "--inventory=" (.Values.mover.inventoryUrl | default (include "ferry.url" (list . "inventory"))) | quote }}
  - --peer-ca-file=/etc/ferry/tls/ca.crt
  - --peer-token-file=/etc/ferry/caller/token
  {{- with include "ferry.backupRoot" . }}
  - {{ print "--backup-root=" . | quote }}
  {{- end }}
  {{- range .Values.mover.providerRepositories }}
  - {{ print "--provider-repository=" . | quote }}
  {{- end }}
  {{- if $backups.identitySecret }}
  - --identity=/etc/ferry/age/identity
  {{- end }}
mounts:
  - {name: caller, mountPath: /etc/ferry/caller, readOnly: true}
  {{- if $backups.identitySecret }}
  - {name: age, mountPath: /etc/ferry/age, readOnly: true}
  {{- end }}
  {{- if $backups.claim }}
  - {name: backups, mountPath: /backups}
  {{- /* The mover creates no directory, and the kubelet creates that of a subPath. */}}
  {{- range $name, $_ := merge dict ($backups.schedules | default dict) ($backups.snapshots | default dict) }}
  - {name: backups, mountPath: /backups/{{ $name }}, subPath: {{ quote $name }}}
  {{- end }}
  {{- end }}
volumes:
  - name: caller
    projected:
      sources:
        - {{ include "ferry.callerToken" . }}
  {{- with $backups.identitySecret }}
  - name: age
    secret: {secretName: {{ quote . }}, items: [{key: identity, path: identity}]}
  {{- end }}
  {{- with $backups.claim }}
  - name: backups
    persistentVolumeClaim: {claimName: {{ quote . }}}
  {{- end }}
{{- end }}

{{- define "ferry.parts.runtime-manager" -}}
args:
  - --wait-for-kim
  {{- range $name, $_ := include "ferry.runtimeFiles" . | fromYaml }}
  - --{{ trimSuffix ".yaml" $name }}=/etc/ferry/runtime/{{ $name }}
  {{- end }}
mounts:
  - {name: config, mountPath: /etc/ferry/runtime, readOnly: true}
volumes:
  - name: config
    configMap: {name: {{ include "ferry.name" (list . "runtime-manager") }}}
# The service reads its configuration once.
annotations:
  checksum/config: {{ include "ferry.runtimeFiles" . | sha256sum | quote }}
{{- end }}

{{- define "ferry.runtimeFiles" -}}
{{- $files := dict "config.yaml" (include "ferry.runtimeConfig" .) -}}
{{- range $name, $text := pick .Values.runtimeManager "plans" "providers" -}}
{{- if $text }}{{ $_ := set $files (print $name ".yaml") $text }}{{ end -}}
{{- end -}}
{{- toYaml $files -}}
{{- end }}
