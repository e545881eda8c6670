{{- if .Values.mountedClusters }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ferry.metadata" (list . "clusters") | nindent 2 }}
data: {{- include "ferry.kubeconfigs" . | trim | nindent 2 }}
{{- end }}

{{- with (.Values.ownCluster).clusterRole }}
{{- if not $.Values.ownCluster.name }}{{ fail "ownCluster.clusterRole needs ownCluster.name" }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- /* A binding's role cannot be changed, so another role gets another binding. */}}
  name: {{ printf "%s-%s" (include "ferry.name" (list $ "own-cluster")) . | quote }}
  labels: {{- include "ferry.labels" (list $ "own-cluster") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }}}
subjects:
  {{- range $name, $_ := omit (include "ferry.enabledServices" $ | fromYaml) "runtime-manager" }}
  - {kind: ServiceAccount, name: {{ include "ferry.name" (list $ $name) }}, namespace: {{ quote $.Release.Namespace }}}
  {{- end }}
{{- end }}
