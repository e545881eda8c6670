# Larger machines and a second administrator for the cluster of provision.yaml. What is left out stays as it is.
#   ferry runtime render -f examples/runtime/provision.yaml --update examples/runtime/update.yaml \
#     --config examples/runtime/config.yaml
instanceId: shop
parameters:
  machineType: mi.xlarge
  autoScalerMax: 15
  administrators: [ada@example.com, grace@example.com]
