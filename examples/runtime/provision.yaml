# An AWS cluster with a second pool that can scale down to no nodes.
#   ferry runtime render -f examples/runtime/provision.yaml --config examples/runtime/config.yaml
instanceId: shop
plan: aws
platformRegion: cf-eu10
secretBindingName: aws-pool-1
context:
  globalaccount_id: acme
  subaccount_id: retail
  user_id: ada@example.com
parameters:
  name: shop
  region: eu-central-1
  machineType: mi.large
  autoScalerMax: 10
  additionalWorkerNodePools:
    - name: batch
      machineType: c7i.xlarge
      haZones: false
      autoScalerMin: 0
      autoScalerMax: 4
      taints:
        - { key: example.com/batch, effect: NoSchedule }
