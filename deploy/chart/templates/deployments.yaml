{{- range $name, $service := include "ferry.enabledServices" . | fromYaml }}
{{- $it := list $ $name }}
{{- $shared := include "ferry.parts" $it | fromYaml }}
{{- $own := include (print "ferry.parts." $name) $ | fromYaml }}
{{- $clusters := ternary dict (include "ferry.parts.clusters" $ | fromYaml) (eq $name "runtime-manager") }}
{{- $metrics := include "ferry.servesMetrics" $ }}
{{- $scraping := ternary (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090") dict $.Values.metrics.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ferry.metadata" $it | nindent 2 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $service) }}
  replicas: {{ $service.replicas }}
  {{- end }}
  # A new replica is ready before an old one hands its work over.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "ferry.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ferry.podLabels" $it | nindent 8 }}
      {{- with merge dict ($own.annotations | default dict) ($shared.annotations | default dict) ($clusters.annotations | default dict) $scraping $.Values.pods.annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "ferry.podSpec" $it | nindent 6 }}
      # The preStop hook's 5 seconds, the service's 20 for draining, and a margin.
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "ferry.selector" $it | nindent 14 }}
      {{- with $clusters.initContainers }}
      initContainers: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $name }}
          {{- include "ferry.container" $ | nindent 10 }}
          command: [ferry-{{ $name }}]
          args: {{- concat $shared.args ($clusters.args | default list) ($own.args | default list) $service.extraArgs | toYaml | nindent 12 }}
          env: {{- prepend $service.env (dict "name" "RUST_LOG" "value" $.Values.logLevel) | toYaml | nindent 12 }}
          {{- with $service.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: {{ $service.port }}}
            # The kubelet's gRPC probes cannot use TLS, so health has a port of its own.
            - {name: health, containerPort: 7400}
            {{- if $metrics }}
            - {name: metrics, containerPort: 9090}
            {{- end }}
          startupProbe:
            grpc: {port: 7400}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            grpc: {port: 7400}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 7400, service: liveness}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # New connections go on arriving until every node has learnt that the Pod is leaving.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources: {{- toYaml $service.resources | nindent 12 }}
          volumeMounts: {{- concat $shared.mounts ($clusters.mounts | default list) ($own.mounts | default list) | toYaml | nindent 12 }}
      volumes: {{- concat $shared.volumes ($clusters.volumes | default list) ($own.volumes | default list) | toYaml | nindent 8 }}
{{- end }}
