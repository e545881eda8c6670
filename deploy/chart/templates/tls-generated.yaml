{{- /*
The authority's key is thrown away, so the four are made together, also for services that are turned off. An upgrade
keeps them, unless one is missing or the names have changed.
*/}}
{{- if eq .Values.tls.source "generated" }}
{{- $names := dict }}
{{- range $name, $_ := include "ferry.services" . | fromYaml }}
{{- $_ := set $names $name (include "ferry.dnsNames" (list $ $name) | fromJsonArray) }}
{{- end }}
{{- $digest := toJson $names | sha256sum }}

{{- $data := dict }}
{{- range $name, $_ := $names }}
{{- $old := lookup "v1" "Secret" $.Release.Namespace (include "ferry.tlsSecret" (list $ $name)) }}
{{- if eq (dig "metadata" "annotations" "ferry.dev/names" "" $old) $digest }}
{{- $_ := set $data $name $old.data }}
{{- end }}
{{- end }}

{{- if ne (len $data) (len $names) }}
{{- $days := 3650 }}
{{- $authority := genCAWithKey (include "ferry.name" (list . "ca")) $days (genPrivateKey "ecdsa") }}
{{- range $name, $dns := $names }}
{{- $pair := genSignedCertWithKey (first $dns) (list "127.0.0.1") $dns $days $authority (genPrivateKey "ecdsa") }}
{{- $_ := set $data $name (dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key)) }}
{{- end }}
{{- end }}

{{- range $name, $files := $data }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "ferry.tlsSecret" (list $ $name) }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "ferry.labels" (list $ $name) | nindent 4 }}
  annotations: {ferry.dev/names: {{ quote $digest }}}
data: {{- toYaml $files | nindent 2 }}
{{- end }}
{{- end }}
