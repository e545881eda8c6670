{{- if eq .Values.tls.source "certManager" }}
{{- $authority := include "ferry.name" (list . "ca") }}
{{- if not .Values.tls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "ferry.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "ferry.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $authority }}
  secretName: {{ $authority }}
  duration: 87600h
  # With the same key, what it signed stays valid when it is renewed.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ include "ferry.name" (list . "self-signed") }}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "ferry.metadata" (list . "ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $authority }}}
{{- end }}
{{- range $name, $_ := include "ferry.enabledServices" . | fromYaml }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "ferry.metadata" (list $ $name) | nindent 2 }}
spec:
  secretName: {{ include "ferry.tlsSecret" (list $ $name) }}
  commonName: {{ include "ferry.name" (list $ $name) }}
  dnsNames: {{ include "ferry.dnsNames" (list $ $name) }}
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ $.Values.tls.issuerRef | default (dict "kind" "Issuer" "name" $authority) | toJson }}
{{- end }}
{{- end }}
