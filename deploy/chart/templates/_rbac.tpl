{{/* A role of a component and its binding. Takes root, component, name, namespace (none for a ClusterRole) and rules. */}}
{{- define "ferry.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $account := include "ferry.name" (list .root .component) -}}
{{- $metadata := dict "name" (print $account "-" .name) -}}
{{- $_ := set $metadata "labels" (include "ferry.labels" (list .root .component) | fromYaml) -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- trim .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}

{{/* The rules of the services. Each takes (list $ NAME). None gives a right on a Cluster API object: the services
reach those with the registered kubeconfigs, or with the role of ownCluster. */}}

{{- define "ferry.rules.calls" -}}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- if eq (last .) "mover" }}
- {apiGroups: [ferry.dev], resources: [graphs, providers], verbs: [get]}
{{- end }}
{{- end }}

{{- define "ferry.rules.state" -}}
{{- if eq (last .) "runtime-manager" }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch, delete]}
{{- else }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
  {{- with (first .).Values.clusters }}
  resourceNames:
    {{- range . }}
    - {{ quote . }}
    - {{ . }}-kubeconfig
    {{- end }}
  {{- end }}
{{- end }}
{{- if eq (last .) "mover" }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}
{{- end }}
{{- end }}

{{/* Takes the root. */}}
{{- define "ferry.rules.runtimes" -}}
{{- $group := "infrastructuremanager.kyma-project.io" -}}
- {apiGroups: [{{ $group }}], resources: [runtimes], verbs: [get, list, watch, create, update, delete]}
{{- if dig "provisioner" "url" "" .Values.runtimeManager.config }}
- {apiGroups: [{{ $group }}], resources: [gardenerclusters], verbs: [get, list, watch, create, delete]}
{{- end }}
{{- /* For GetKubeconfig. The stand-in configuration goes without: its namespace holds the registered clusters. */}}
{{- if .Values.runtimeManager.config }}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- end }}
{{- end }}

{{/* The rules of callers. */}}

{{- define "ferry.rules.viewer" -}}
- {apiGroups: [ferry.dev], resources: [graphs, providers, operations, plans], verbs: [get]}
- {apiGroups: [ferry.dev], resources: [runtimes], verbs: [get, list]}
{{- end }}

{{- define "ferry.rules.operator" -}}
{{ include "ferry.rules.viewer" . }}
- {apiGroups: [ferry.dev], resources: [clusters], verbs: [move-from, move-to, backup, restore]}
- {apiGroups: [ferry.dev], resources: [backups], verbs: [get, create, delete]}
- {apiGroups: [ferry.dev], resources: [runtimes], verbs: [create, update, delete, migrate]}
{{- end }}

{{/* Whoever installs a provider can make it do anything, so no other role has this. */}}
{{- define "ferry.rules.provider-admin" -}}
- {apiGroups: [ferry.dev], resources: [clusters], verbs: [manage-providers]}
- {apiGroups: [ferry.dev], resources: [providers], verbs: [get, render]}
- {apiGroups: [ferry.dev], resources: [operations], verbs: [get]}
{{- end }}

{{/* It makes the mover connect to wherever a backup's kubeconfigs point, so no other role has `recover`. A recovery
also installs providers, and takes provider-admin beside this. */}}
{{- define "ferry.rules.recoverer" -}}
- {apiGroups: [ferry.dev], resources: [clusters], verbs: [recover, restore]}
- {apiGroups: [ferry.dev], resources: [backups, operations], verbs: [get]}
{{- end }}

{{- define "ferry.rules.kubeconfig-reader" -}}
- {apiGroups: [ferry.dev], resources: [kubeconfigs], verbs: [get]}
{{- end }}

{{/* Takes the name of a schedule or of snapshots, which is also that of its folder, and its cluster. */}}
{{- define "ferry.rules.backup" -}}
- {apiGroups: [ferry.dev], resources: [clusters], resourceNames: [{{ quote .cluster }}], verbs: [backup]}
- {apiGroups: [ferry.dev], resources: [operations], resourceNames: [{{ quote .cluster }}], verbs: [get]}
- {apiGroups: [ferry.dev], resources: [backups], resourceNames: [{{ quote .name }}], verbs: [create, delete]}
{{- end }}
