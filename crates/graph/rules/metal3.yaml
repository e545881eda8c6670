# Metal3: the Bare Metal Operator's CRDs lack clusterctl's labels, and a host's state is in its status.
# Move only while no host is being inspected, provisioned or cleaned, and never run two Ironics on one network.
rules:
  # A host without a status counts as new, and is cleaned and imaged again. The pause holds the copy until its status is there.
  # The provider pauses only hosts in use, and lifts any pause whose value is metal3.io/capm3, so Ferry's is empty.
  - kind: BareMetalHost.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/baremetalhost_controller.go
    moves: always
    copyStatus: true
    pause: baremetalhost.metal3.io/paused
    # The operator reads this where a host has no status, as after a restore by clusterctl.
    onPause: {annotation: baremetalhost.metal3.io/status}
    names:
      - {field: spec.consumerRef, kind: Metal3Machine.infrastructure.cluster.x-k8s.io, relation: belongsTo}
      - {field: spec.bmc.credentialsName, kind: Secret, relation: needs}
      - {field: spec.userData, kind: Secret, relation: needs}
      - {field: spec.metaData, kind: Secret, relation: needs}
      - {field: spec.networkData, kind: Secret, relation: needs}
      - {field: spec.preprovisioningNetworkDataName, kind: Secret, relation: needs}
      - {field: spec.image.ociAuthSecretName, kind: Secret, relation: needs}

  # It holds what inspection found, and a running host cannot be inspected again.
  - kind: HardwareData.metal3.io
    source: https://github.com/metal3-io/cluster-api-provider-metal3/blob/2f6d76b88b8a20f3030e8c6e00f4c441bb46825b/test/e2e/pivoting.go
    moves: whenTied

  # These two hold the user's settings, and would be collected with the original host.
  - kind: HostFirmwareSettings.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/baremetalhost_controller.go
    moves: whenTied
  - kind: HostUpdatePolicy.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/baremetalhost_controller.go
    moves: whenTied

  # An update that the status does not list is flashed again. The host's pause stops this controller too.
  - kind: HostFirmwareComponents.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/hostfirmwarecomponents_controller.go
    moves: whenTied
    copyStatus: true

  # Only the status tells which image is attached. The host's pause stops this controller too.
  - kind: DataImage.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/dataimage_controller.go
    moves: whenTied
    copyStatus: true

  # The operator makes these two again when it needs them.
  - kind: FirmwareSchema.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/hostfirmwaresettings_controller.go
    moves: never
  - kind: PreprovisioningImage.metal3.io
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/internal/controller/metal3.io/baremetalhost_controller.go
    moves: never

  # A machine does not own its host. It has this annotation, whose value is namespace/name.
  - kind: "*.*"
    source: https://github.com/metal3-io/cluster-api-provider-metal3/blob/2f6d76b88b8a20f3030e8c6e00f4c441bb46825b/baremetal/metal3machine_manager.go
    names:
      - {annotation: metal3.io/BareMetalHost, kind: BareMetalHost.metal3.io, relation: needs}

  # Nor does it own its data template, or the user's Secrets.
  - kind: Metal3Machine.infrastructure.cluster.x-k8s.io
    source: https://github.com/metal3-io/cluster-api-provider-metal3/blob/2f6d76b88b8a20f3030e8c6e00f4c441bb46825b/baremetal/metal3machine_manager.go
    names:
      - {field: spec.dataTemplate, kind: Metal3DataTemplate.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.userData, kind: Secret, relation: needs}
      - {field: spec.metaData, kind: Secret, relation: needs}
      - {field: spec.networkData, kind: Secret, relation: needs}

  # The next machine needs the same, even if there is none now.
  - kind: Metal3MachineTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/metal3-io/cluster-api-provider-metal3/blob/2f6d76b88b8a20f3030e8c6e00f4c441bb46825b/api/v1beta2/metal3machinetemplate_types.go
    names:
      - {field: spec.template.spec.dataTemplate, kind: Metal3DataTemplate.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.template.spec.userData, kind: Secret, relation: needs}
      - {field: spec.template.spec.metaData, kind: Secret, relation: needs}
      - {field: spec.template.spec.networkData, kind: Secret, relation: needs}

  # No Cluster's pause stops it. A claim that arrives before its Metal3Data may get another index, which cannot be changed.
  - kind: Metal3DataTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/metal3-io/cluster-api-provider-metal3/blob/2f6d76b88b8a20f3030e8c6e00f4c441bb46825b/controllers/metal3datatemplate_controller.go
    pause: cluster.x-k8s.io/paused

  # A pool without spec.clusterName has no owner, and heeds no Cluster's pause.
  - kind: IPPool.ipam.metal3.io
    source: https://github.com/metal3-io/ip-address-manager/blob/1f5fa681d22a4059661ecdf8cbbf5063fc84279a/controllers/ippool_controller.go
    moves: always
    handsOut: addresses
    pause: cluster.x-k8s.io/paused

  # An unpaused claim of either kind wakes such a pool, even a paused one, and gets a new address if its own is not there yet.
  - kind: IPClaim.ipam.metal3.io
    source: https://github.com/metal3-io/ip-address-manager/blob/1f5fa681d22a4059661ecdf8cbbf5063fc84279a/controllers/ippool_controller.go
    pause: cluster.x-k8s.io/paused
    names:
      - {field: spec.pool, kind: IPPool.ipam.metal3.io, relation: needs}
  - kind: IPAddressClaim.ipam.cluster.x-k8s.io
    source: https://github.com/metal3-io/ip-address-manager/blob/1f5fa681d22a4059661ecdf8cbbf5063fc84279a/controllers/ippool_controller.go
    pause: cluster.x-k8s.io/paused
