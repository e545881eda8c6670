# What many providers have in common. The other files add to this one.
rules:
  # An IPAM provider knows which addresses are taken only from the objects beside it, and no Cluster's pause stops it.
  - kind: "*Pool.ipam.*"
    source: https://github.com/kubernetes-sigs/cluster-api/blob/v1.13.0/docs/book/src/developer/providers/contracts/ipam.md
    handsOut: addresses
    pause: cluster.x-k8s.io/paused
  - kind: "*Claim.ipam.*"
    source: https://github.com/kubernetes-sigs/cluster-api/blob/v1.13.0/docs/book/src/developer/providers/contracts/ipam.md
    pause: cluster.x-k8s.io/paused

  # Bare-metal providers have taken this field over from Metal3: a host says which machine has claimed it.
  - kind: "*.*"
    source: https://github.com/metal3-io/baremetal-operator/blob/02aa5059e3482f9dc3b5115c3a45cec4b000ae16/apis/metal3.io/v1alpha1/baremetalhost_types.go
    names:
      - {field: spec.consumerRef, relation: belongsTo}
