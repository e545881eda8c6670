# Tinkerbell: Hardware is tied to its machine by labels alone, and finished work must not reach the target.
# The provider must be v0.6.0 or later: it marks installed Hardware with an annotation, and starts no Workflow for that.
rules:
  # A machine that finds no Hardware with these two labels takes a spare and images it.
  - kind: Hardware.tinkerbell.org
    source: https://github.com/tinkerbell/cluster-api-provider-tinkerbell/blob/35ff4e5e74e89da8c378abca2d9b00c378ef5291/controller/machine/hardware.go
    names:
      - label: v1alpha1.tinkerbell.org/ownerName
        namespace: {label: v1alpha1.tinkerbell.org/ownerNamespace}
        kind: TinkerbellMachine.infrastructure.cluster.x-k8s.io
        relation: belongsTo
      - {field: spec.bmcRef.name, kind: Machine.bmc.tinkerbell.org, relation: needs}

  # Nothing owns the BMC's credentials, and without them the machine cannot be powered on or off.
  - kind: Machine.bmc.tinkerbell.org
    source: https://github.com/tinkerbell/tinkerbell/blob/9111b51c992046ce14a9a57f612f9ef0ffb0d698/api/v1alpha1/bmc/machine.go
    names:
      - {field: spec.connection.authSecretRef, kind: Secret, relation: needs}
      - {field: spec.connection.providerOptions.rpc.hmac.secrets.sha256, kind: Secret, relation: needs}
      - {field: spec.connection.providerOptions.rpc.hmac.secrets.sha512, kind: Secret, relation: needs}

  # A Workflow without a status runs at once and images its machine again. It heeds no pause, so a copied status would come too late.
  - kind: Workflow.tinkerbell.org
    source: https://github.com/tinkerbell/tinkerbell/blob/9111b51c992046ce14a9a57f612f9ef0ffb0d698/tink/controller/internal/workflow/reconciler.go
    moves: never

  # The provider writes a machine's Template whenever it starts a Workflow.
  - kind: Template.tinkerbell.org
    source: https://github.com/tinkerbell/cluster-api-provider-tinkerbell/blob/35ff4e5e74e89da8c378abca2d9b00c378ef5291/controller/machine/scope.go
    moves: never

  # A Job or a Task without a status runs again, and may power a node off or boot it from the network.
  - kind: Job.bmc.tinkerbell.org
    source: https://github.com/tinkerbell/tinkerbell/blob/9111b51c992046ce14a9a57f612f9ef0ffb0d698/rufio/internal/controller/job.go
    moves: never
  - kind: Task.bmc.tinkerbell.org
    source: https://github.com/tinkerbell/tinkerbell/blob/9111b51c992046ce14a9a57f612f9ef0ffb0d698/rufio/internal/controller/task.go
    moves: never
