# The Helm add-on provider (CAAPH): a release must stay with its Cluster, or its chart may be uninstalled.
rules:
  # Only the chart proxy owns a release, and it deletes any release whose Cluster it cannot see.
  # The release's controller ignores the Cluster's pause, so both sides would run Helm against one workload cluster.
  - kind: HelmReleaseProxy.addons.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-addon-provider-helm/blob/v0.6.4/controllers/helmreleaseproxy/helmreleaseproxy_controller.go
    pause: cluster.x-k8s.io/paused
    names:
      - {field: spec.clusterRef, kind: Cluster.cluster.x-k8s.io, relation: belongsTo}
      # One chart proxy serves many Clusters. Deleting it uninstalls the chart from those that stay.
      - label: helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name
        kind: HelmChartProxy.addons.cluster.x-k8s.io
        relation: needs
      - {field: spec.credentials.secret, kind: Secret, relation: needs}
      - {field: spec.tlsConfig.caSecret, kind: Secret, relation: needs}

  # Nothing owns the Secrets with the chart registry's login and CA.
  - kind: HelmChartProxy.addons.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-addon-provider-helm/blob/v0.6.4/controllers/helmchartproxy/helmchartproxy_controller_phases.go
    names:
      - {field: spec.credentials.secret, kind: Secret, relation: needs}
      - {field: spec.tlsConfig.caSecret, kind: Secret, relation: needs}
