# Hetzner: nothing owns the spare hosts or the SSH key of the bare metal machines.
rules:
  # A machine owns the host that it uses, so only the spares would stay, and the next rollout would find no host.
  # A host's state is in spec.status in v1beta1 and in status in v1beta2. If it has an image but no state, it starts
  # to provision, and that step comes before the check of the Cluster's pause.
  - kind: HetznerBareMetalHost.infrastructure.cluster.x-k8s.io
    source: https://github.com/syself/cluster-api-provider-hetzner/blob/1c4fe745f3bf5b22b94d4dddd6c4b3b98f6770fc/controllers/hetznerbaremetalhost_controller.go
    moves: always
    copyStatus: true
    pause: cluster.x-k8s.io/paused
    names:
      - {field: spec.consumerRef, kind: HetznerBareMetalMachine.infrastructure.cluster.x-k8s.io, relation: belongsTo}

  # The guide has the user label these Secrets by hand. The provider owns the rescue key only once a host has used it.
  - kind: HetznerCluster.infrastructure.cluster.x-k8s.io
    source: https://github.com/syself/cluster-api-provider-hetzner/blob/1c4fe745f3bf5b22b94d4dddd6c4b3b98f6770fc/docs/caph/01-getting-started/03-preparation.md
    names:
      - {field: spec.hetznerSecretRef.name, kind: Secret, relation: needs}
      - {field: spec.sshKeys.robotRescueSecretRef.name, kind: Secret, relation: needs}

  # The provider reads the key of the installed system without owning it, and cannot manage a host without it.
  - kind: HetznerBareMetalMachine.infrastructure.cluster.x-k8s.io
    source: https://github.com/syself/cluster-api-provider-hetzner/blob/1c4fe745f3bf5b22b94d4dddd6c4b3b98f6770fc/controllers/hetznerbaremetalhost_controller.go
    names:
      - {field: spec.sshSpec.secretRef.name, kind: Secret, relation: needs}
  - kind: HetznerBareMetalMachineTemplate.infrastructure.cluster.x-k8s.io
    source: https://github.com/syself/cluster-api-provider-hetzner/blob/1c4fe745f3bf5b22b94d4dddd6c4b3b98f6770fc/controllers/hetznerbaremetalhost_controller.go
    names:
      - {field: spec.template.spec.sshSpec.secretRef.name, kind: Secret, relation: needs}
