# The Azure provider (CAPZ) and Azure Service Operator (ASO): ASO's objects and the credentials must go with the Cluster.
rules:
  # ASO installs its own CRDs, without clusterctl's label. Its objects hold the record of which Azure resources CAPZ manages.
  # Do not add `pause` here. CAPZ sets ASO's reconcile-policy to `skip` itself, blocks the move until it has, and restores the
  # old policy on the target. Taking `skip` off a copy would let ASO change or delete a network that the user brought.
  - kind: "*.*.azure.com"
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/v1.26.0/docs/book/src/topics/aso.md
    moves: whenTied
    # As CAPZ's azure/services/aso/aso.go does. An object that CAPZ does not own keeps `skip` until a person takes it off.
    onPause:
      annotation: serviceoperator.azure.com/reconcile-policy
      value: skip
      keepsOldIn: sigs.k8s.io/cluster-api-provider-azure-pre-pause-reconcile-policy
    names:
      - {annotation: serviceoperator.azure.com/credential-from, kind: Secret, relation: needs}
      # Without that annotation, ASO looks for this Secret before it falls back on its own login.
      - {name: aso-credential, kind: Secret, relation: needs}

  # Nothing owns an identity, so without a move label it stays behind and the target cannot log in to Azure.
  - kind: AzureCluster.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/v1.26.0/controllers/asosecret_controller.go
    names:
      - {field: spec.identityRef, kind: AzureClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
  - kind: AzureManagedControlPlane.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/v1.26.0/controllers/asosecret_controller.go
    names:
      - {field: spec.identityRef, kind: AzureClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}

  # A ClusterClass passes its templates' identity on to each Cluster.
  - kind: AzureClusterTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/v1.26.0/config/crd/bases/infrastructure.cluster.x-k8s.io_azureclustertemplates.yaml
    names:
      - {field: spec.template.spec.identityRef, kind: AzureClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
  - kind: AzureManagedControlPlaneTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/v1.26.0/config/crd/bases/infrastructure.cluster.x-k8s.io_azuremanagedcontrolplanetemplates.yaml
    names:
      - {field: spec.template.spec.identityRef, kind: AzureClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}

  # The identity does not own the Secret with its password, which may be in another namespace.
  - kind: AzureClusterIdentity.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-azure/blob/v1.26.0/azure/scope/identity.go
    names:
      - {field: spec.clientSecret, kind: Secret, relation: needs}
