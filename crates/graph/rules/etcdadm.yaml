# etcdadm runs an external etcd on Machines of its own.
rules:
  # Its Machines run no kubelet, so they never get a node.
  # Its periodic health check deletes members that it cannot reach, and heeds this annotation but not the Cluster's pause.
  - kind: EtcdadmCluster.etcdcluster.cluster.x-k8s.io
    source: https://github.com/aws/etcdadm-controller/blob/cabe3d4f19e9e9c6160bf5f73547c3ed53b9a24f/controllers/periodic_healthcheck.go
    machinesHaveNoNode: true
    pause: cluster.x-k8s.io/paused
