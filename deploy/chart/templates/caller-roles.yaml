{{- $access := .Values.access }}
{{- range $role, $subjects := dict "viewer" $access.viewers "operator" $access.operators "provider-admin" $access.providerAdmins "recoverer" $access.recoverers "kubeconfig-reader" $access.kubeconfigReaders }}
{{- $it := list $ $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "ferry.name" $it }}
  labels: {{- include "ferry.labels" $it | nindent 4 }}
rules: {{- include (print "ferry.rules." $role) $ | nindent 2 }}
{{- with $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "ferry.name" $it }}
  labels: {{- include "ferry.labels" $it | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "ferry.name" $it }}}
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
