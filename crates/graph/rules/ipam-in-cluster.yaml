# The in-cluster IPAM provider keeps no record but its IPAddress objects, so a pool must run on one side only.
rules:
  # A claim that arrives before its IPAddress gets a new one. If it names no Cluster, only a pause on it or on its pool stops that.
  - kind: InClusterIPPool.ipam.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-ipam-provider-in-cluster/blob/bc27dd724e20a0543f441d55183778a73db26294/pkg/ipamutil/reconciler.go
    handsOut: addresses
    pause: cluster.x-k8s.io/paused
  - kind: GlobalInClusterIPPool.ipam.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-ipam-provider-in-cluster/blob/bc27dd724e20a0543f441d55183778a73db26294/pkg/ipamutil/reconciler.go
    handsOut: addresses
    pause: cluster.x-k8s.io/paused
  - kind: InClusterPrefixPool.ipam.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-ipam-provider-in-cluster/blob/bc27dd724e20a0543f441d55183778a73db26294/pkg/ipamutil/reconciler.go
    handsOut: prefixes
    pause: cluster.x-k8s.io/paused
  - kind: GlobalInClusterPrefixPool.ipam.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-ipam-provider-in-cluster/blob/bc27dd724e20a0543f441d55183778a73db26294/pkg/ipamutil/reconciler.go
    handsOut: prefixes
    pause: cluster.x-k8s.io/paused

  # A claim names its pool, and is never served without it.
  - kind: IPAddressClaim.ipam.cluster.x-k8s.io
    source: https://github.com/kubernetes-sigs/cluster-api-ipam-provider-in-cluster/blob/bc27dd724e20a0543f441d55183778a73db26294/pkg/ipamutil/reconciler.go
    names:
      - {field: spec.poolRef, kind: InClusterIPPool.ipam.cluster.x-k8s.io, relation: needs}
