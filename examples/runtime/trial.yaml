# A trial needs only a name. Its size is fixed, and the platform region picks its region.
#   ferry runtime render -f examples/runtime/trial.yaml --config examples/runtime/config.yaml
instanceId: playground
plan: trial
platformRegion: cf-us10
secretBindingName: trial-pool-1
context:
  globalaccount_id: visitor
  subaccount_id: first-steps
  user_id: linus@example.com
  license_type: TRIAL
parameters:
  name: playground
