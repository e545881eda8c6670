# The OpenStack provider (CAPO) and its resource controller (ORC): credentials and images have no owner, so they would stay.
rules:
  # An identityRef names a Secret or an OpenStackClusterIdentity, and has no `kind` to tell which. So both are listed.
  # A server whose Image is missing waits for it, even if the server is already running.
  - kind: OpenStackCluster.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/pkg/scope/provider.go
    names:
      - {field: spec.identityRef, kind: Secret, relation: needs}
      - {field: spec.identityRef, kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.bastion.spec.identityRef, kind: Secret, relation: needs}
      - {field: spec.bastion.spec.identityRef, kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.bastion.spec.image.imageRef, kind: Image.openstack.k-orc.cloud, relation: needs}
  - kind: OpenStackMachine.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/pkg/cloud/services/compute/instance.go
    names:
      - {field: spec.identityRef, kind: Secret, relation: needs}
      - {field: spec.identityRef, kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.image.imageRef, kind: Image.openstack.k-orc.cloud, relation: needs}

  # The templates pass the same names on to new Clusters and machines.
  - kind: OpenStackClusterTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/config/crd/bases/infrastructure.cluster.x-k8s.io_openstackclustertemplates.yaml
    names:
      - {field: spec.template.spec.identityRef, kind: Secret, relation: needs}
      - {field: spec.template.spec.identityRef, kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.template.spec.bastion.spec.image.imageRef, kind: Image.openstack.k-orc.cloud, relation: needs}
  - kind: OpenStackMachineTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/config/crd/bases/infrastructure.cluster.x-k8s.io_openstackmachinetemplates.yaml
    names:
      - {field: spec.template.spec.identityRef, kind: Secret, relation: needs}
      - {field: spec.template.spec.identityRef, kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.template.spec.image.imageRef, kind: Image.openstack.k-orc.cloud, relation: needs}

  # The identity does not own the Secret with its clouds.yaml.
  - kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/pkg/scope/provider.go
    names:
      - {field: spec.secretRef, kind: Secret, relation: needs}

  # ORC's CRDs lack clusterctl's label. A copy needs no status: ORC looks for the image by name before it uploads one.
  - kind: Image.openstack.k-orc.cloud
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/docs/book/src/clusteropenstack/configuration.md
    moves: whenTied
    names:
      - {field: spec.cloudCredentialsRef.secretName, kind: Secret, relation: needs}

  # A pool takes each of its floating IPs to be free unless it sees an IPAddress for it. No annotation pauses it.
  - kind: OpenStackFloatingIPPool.infrastructure.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-provider-openstack/blob/v0.14.7/controllers/openstackfloatingippool_controller.go
    handsOut: addresses
    names:
      - {field: spec.identityRef, kind: Secret, relation: needs}
      - {field: spec.identityRef, kind: OpenStackClusterIdentity.infrastructure.cluster.x-k8s.io, relation: needs}
