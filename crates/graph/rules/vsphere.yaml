# The vSphere provider (CAPV): identities and zones are cluster-scoped, and have no move label.
rules:
  # Without its identity the target cannot log in to vCenter. The identity owns its Secret, so the Secret comes with it.
  - kind: VSphereCluster.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/v1.16.1/pkg/identity/identity.go
    names:
      - {field: spec.identityRef, kind: VSphereClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
  - kind: VSphereClusterTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/v1.16.1/config/default/crd/bases/infrastructure.cluster.x-k8s.io_vsphereclustertemplates.yaml
    names:
      - {field: spec.template.spec.identityRef, kind: VSphereClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}

  # On vSphere a Machine's failure domain is the name of a zone. CAPV does not manage a VM while its zone is missing.
  - kind: Machine.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/v1.16.1/controllers/vspherevm_controller.go
    names:
      - {field: spec.failureDomain, kind: VSphereDeploymentZone.infrastructure.cluster.x-k8s.io, relation: needs}

  # A MachineDeployment that is scaled to zero has no Machine to name its zone.
  - kind: MachineDeployment.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/v1.16.1/controllers/vspherevm_controller.go
    names:
      - {field: spec.template.spec.failureDomain, kind: VSphereDeploymentZone.infrastructure.cluster.x-k8s.io, relation: needs}

  # A zone owns its failure domain only after vCenter has confirmed it, but needs it either way.
  - kind: VSphereDeploymentZone.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-vsphere/blob/v1.16.1/controllers/vspheredeploymentzone_controller_domain.go
    names:
      - {field: spec.failureDomain, kind: VSphereFailureDomain.infrastructure.cluster.x-k8s.io, relation: needs}
