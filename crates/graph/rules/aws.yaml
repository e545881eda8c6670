# The AWS provider (CAPA): identities and Secrets that its objects name without owning.
rules:
  # The identities' CRDs have a move label, but only these fields say which identity a Cluster uses.
  # A static identity owns its Secret once it has been used, so the Secret comes with it.
  - kind: AWSCluster.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/pkg/cloud/scope/session.go
    names:
      - {field: spec.identityRef, kind: AWSClusterControllerIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
  - kind: AWSManagedControlPlane.controlplane.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/pkg/cloud/scope/session.go
    names:
      - {field: spec.identityRef, kind: AWSClusterControllerIdentity.infrastructure.cluster.x-k8s.io, relation: needs}

  # A role is assumed with the credentials of another identity.
  - kind: AWSClusterRoleIdentity.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/pkg/cloud/scope/session.go
    names:
      - {field: spec.sourceIdentityRef, kind: AWSClusterControllerIdentity.infrastructure.cluster.x-k8s.io, relation: needs}

  # The control plane reads these objects and owns none of them.
  # Its ROSARoleConfig is left out on purpose. Nothing pauses that controller, and with a managed OIDC provider it answers
  # a copy that has no status yet by creating a second one.
  - kind: ROSAControlPlane.controlplane.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/controlplane/rosa/controllers/rosacontrolplane_controller.go
    names:
      - {field: spec.identityRef, kind: AWSClusterControllerIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.credentialsSecretRef, kind: Secret, relation: needs}
      - {field: spec.externalAuthProviders.oidcClients.clientSecret, kind: Secret, relation: needs}
      - {field: spec.externalAuthProviders.issuer.issuerCertificateAuthority, kind: ConfigMap, relation: needs}

  # An EKS node's files may come from Secrets. Without them the target cannot render bootstrap data.
  - kind: EKSConfig.bootstrap.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/bootstrap/eks/controllers/file_resolver.go
    names:
      - {field: spec.files.contentFrom.secret, kind: Secret, relation: needs}
  - kind: EKSConfigTemplate.bootstrap.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/bootstrap/eks/controllers/file_resolver.go
    names:
      - {field: spec.template.spec.files.contentFrom.secret, kind: Secret, relation: needs}
  - kind: NodeadmConfig.bootstrap.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/bootstrap/eks/controllers/file_resolver.go
    names:
      - {field: spec.files.contentFrom.secret, kind: Secret, relation: needs}
  - kind: NodeadmConfigTemplate.bootstrap.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/v2.11.1/bootstrap/eks/controllers/file_resolver.go
    names:
      - {field: spec.template.spec.files.contentFrom.secret, kind: Secret, relation: needs}
