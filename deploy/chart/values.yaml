# docs/deployment.md explains the choices. values.schema.json refuses unknown keys.

image:
  # No image is published: build deploy/Dockerfile, and push it to your own registry.
  repository: ferry
  # Default: the chart's appVersion. A digest beats the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# What the objects' names begin with. Default: the release's name, with "ferry" added unless it is in there.
fullnameOverride: ""
clusterDomain: cluster.local
# "[::]" for IPv6 and dual-stack clusters.
listenAddress: 0.0.0.0
logLevel: info

# For records and registered clusters. It must exist. Default: the release's namespace.
stateNamespace: ""
# If not empty, the services may read only these clusters' Secrets, instead of all in the state namespace.
clusters: []
# Registers the cluster that the services run in. They use their own service accounts there.
ownCluster:
  name: ""
  # A ClusterRole with the rights of docs/rights.md, for the accounts of discovery, the inventory and the mover.
  clusterRole: ""
# Clusters whose credentials rotate. Each has the `cluster` of a kubeconfig, and one of two ways to log in.
mountedClusters: {}
#   east:
#     cluster: {server: "https://east.example:6443", certificate-authority-data: LS0t...}
#     audience: east          # a token of the Pod's service account, which that cluster trusts
#   west:
#     cluster: {server: "https://west.example"}
#     exec: {apiVersion: client.authentication.k8s.io/v1, command: /plugins/login, interactiveMode: Never}
plugins:
  # The source of a volume that is mounted at /plugins, such as {image: {reference: ...}} or {emptyDir: {}}.
  volume: {}
  # They can fill the volume, whose name is "plugins".
  initContainers: []
# Rules for providers' kinds, beside the shipped ones: the list under `rules` in a file of docs/rules.md.
rules: []

access:
  # The audience that callers' tokens must have.
  audience: ferry
  # A Secret with ca.crt. Whoever that authority gives a certificate is the user in its CN and the groups in its O.
  clientCaSecret: ""
  # The web pages that may call over gRPC-Web.
  allowedOrigins: []
  # RBAC subjects that get a role for all clusters and namespaces, such as {kind: Group, name: platform}.
  viewers: []
  operators: []
  # They may install, upgrade, delete and clone providers, which amounts to cluster-admin on the registered clusters.
  providerAdmins: []
  # They may restore with a comparison, and fence. `ferry recover` takes providerAdmins too.
  recoverers: []
  kubeconfigReaders: []

tls:
  # generated: Helm makes the certificates. certManager: cert-manager does. secrets: each service's tlsSecret has them.
  source: generated
  # More DNS names for the certificates that are made.
  extraNames: []
  # For certManager, such as {kind: ClusterIssuer, name: internal}. Default: an authority of the release's own.
  issuerRef: {}

discovery:
  enabled: true
  # Used only without the autoscaler.
  replicas: 2
  autoscaling:
    enabled: true
    minReplicas: 2
    maxReplicas: 8
    cpuUtilization: 75
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 1Gi}
  # With tls.source=secrets: a Secret with tls.crt, tls.key and ca.crt.
  tlsSecret: ""
  serviceAccountAnnotations: {}
  extraArgs: []
  env: []
  envFrom: []

inventory:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  tlsSecret: ""
  serviceAccountAnnotations: {}
  extraArgs: []
  env: []
  envFrom: []

mover:
  enabled: true
  replicas: 2
  # For a discovery or inventory service from outside this release. Its certificate must be from the mover's ca.crt.
  discoveryUrl: ""
  inventoryUrl: ""
  # What the addresses of providers' releases may begin with, such as https://github.com/kubernetes-sigs. Default: none.
  providerRepositories: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 3Gi}
  tlsSecret: ""
  serviceAccountAnnotations: {}
  extraArgs: []
  # An object store's endpoint and credentials go here.
  env: []
  envFrom: []

runtimeManager:
  enabled: true
  replicas: 2
  # See docs/runtime-configuration.md. While it is empty, files/runtime-config.yaml stands in.
  config: {}
  # The text of the broker's own files: --set-file runtimeManager.plans=FILE
  plans: ""
  providers: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  tlsSecret: ""
  serviceAccountAnnotations: {}
  extraArgs: []
  env: []
  envFrom: []

backups:
  # Where the mover may keep backups: an object store's URL, or else a PersistentVolumeClaim that all movers can mount.
  url: ""
  claim: ""
  # A Secret with age private keys under "identity", to read encrypted archives. Writing them needs none.
  identitySecret: ""
  # Each entry is a CronJob, and has its name as its prefix under the URL or in the claim.
  schedules: {}
  #   nightly:
  #     schedule: "17 2 * * *"
  #     timeZone: Etc/UTC
  #     cluster: east
  #     namespaces: [fleet]     # default: all
  #     recipients: [age1...]   # or unencrypted: true
  #     keep: 14
  #     timeoutSeconds: 3600
  #     suspend: false
  #     extraArgs: []           # for `ferry backup`
  # Each entry is a Deployment that writes a snapshot after every change and pauses nothing. Its name is its prefix too.
  snapshots: {}
  #   east:
  #     cluster: east
  #     namespaces: [fleet]     # default: all
  #     recipients: [age1...]   # or unencrypted: true
  #     withProviders: false    # for `ferry recover` on an empty cluster; it saves the providers' cloud credentials
  #     intervalSeconds: 5      # the least time between two reads, up to 300
  #     keep: 60                # the newest; beside them the last of each hour, and of each day
  #     keepHourly: 24
  #     keepDaily: 14
  #     extraArgs: []           # for `ferry backup`
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

metrics:
  # Serves /metrics on port 9090, without authentication, and gives the Pods prometheus.io annotations.
  enabled: false
  # These two need the Prometheus operator. The PodMonitor turns the metrics on.
  podMonitor: false
  alerts: false
  # The labels by which your Prometheus selects those two.
  labels: {}

tracing:
  # OTLP over gRPC, such as https://collector.monitoring:4317
  otlpEndpoint: ""
  # A Secret with ca.crt, if no public authority signs the collector's certificate.
  caSecret: ""

networkPolicy:
  enabled: true
  # Who may reach the services, and the metrics, as NetworkPolicy peers. An empty list admits nobody.
  callers:
    - podSelector: {}
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # The TCP ports of API servers, object stores and proxies.
  egressPorts: [443, 6443, 8443]
  # More egress rules for the four services and the backups.
  extraEgress: []

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# For every Pod.
pods:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # Set these to null where the platform assigns them.
  securityContext:
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
