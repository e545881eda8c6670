# Sidero Metal heeds no pause, and wipes any accepted Server that has no ServerBinding.
# The Talos bootstrap and control plane providers need no rule: they heed the Cluster's pause, and rebuild their status.
rules:
  # Nothing owns a machine's Server or its binding, which has the Server's name. Both are needs, so that the originals stay.
  - kind: MetalMachine.infrastructure.cluster.x-k8s.io
    source: https://github.com/siderolabs/sidero/blob/05d715537521965a8b93defd2d082215f7a9c3c4/app/caps-controller-manager/controllers/metalmachine_controller.go
    names:
      - {field: spec.serverRef.name, kind: Server.metal.sidero.dev, relation: needs}
      - {field: spec.serverRef.name, kind: ServerBinding.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.serverClassRef.name, kind: ServerClass.metal.sidero.dev, relation: needs}

  # A Server must never arrive without its binding, even if its Cluster stays. Its status says to boot from disk.
  - kind: Server.metal.sidero.dev
    source: https://github.com/siderolabs/sidero/blob/05d715537521965a8b93defd2d082215f7a9c3c4/app/sidero-controller-manager/controllers/server_controller.go
    copyStatus: true
    warning: >-
      Sidero heeds no pause, and the Servers stay on the source too; set spec.accepted to false on each before the move,
      and back on the target alone
    names:
      - {field: metadata.name, kind: ServerBinding.infrastructure.cluster.x-k8s.io, relation: needs}
      - {field: spec.bmc.userFrom.secretKeyRef, kind: Secret, relation: needs}
      - {field: spec.bmc.passFrom.secretKeyRef, kind: Secret, relation: needs}

  # Only its status records that Talos is installed.
  - kind: ServerBinding.infrastructure.cluster.x-k8s.io
    source: https://github.com/siderolabs/sidero/blob/05d715537521965a8b93defd2d082215f7a9c3c4/app/sidero-controller-manager/controllers/server_controller.go
    copyStatus: true
