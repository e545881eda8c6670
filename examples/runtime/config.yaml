# A configuration under which all 14 plans render. docs/runtime-configuration.md describes every key.
# It sets no `provisioner.url`, so KIM drives every runtime.

kubernetesVersion: "1.33"
machineImage: gardenlinux
machineImageVersion: "1592.9.0"
defaultShootPurpose: production
controlPlaneFailureTolerance: zone

# The identity provider of a cluster whose request names none.
oidcDefaults:
  clientID: kyma-clusters
  issuerURL: https://login.example.com

enablePlans:
  - aws
  - preview
  - build-runtime-aws
  - azure
  - build-runtime-azure
  - azure_lite
  - gcp
  - build-runtime-gcp
  - sap-converged-cloud
  - alicloud
  - build-runtime-alicloud
  - gdch
  - trial
  - free
enablePlanUpgrades: true

# Optional parameters, and who is offered them.
aclEnabledPlans: [aws, azure]
additionalVolumeSizeGiPlans: [aws, azure, gcp]
auditLogAccess: true
gvisorEnabled: true
gvisorAccounts: [acme]

# Where `colocateControlPlane` may be true.
seedRegions:
  aws: [eu-central-1, us-east-1]
  azure: [westeurope]

# `--plans FILE` replaces this key with the broker's own file. The first regular machine is the default.
plans:
  aws,preview,build-runtime-aws:
    upgradableToPlans: [build-runtime-aws]
    regularMachines: [mi.large, mi.xlarge, mi.2xlarge, m6i.large, m6i.xlarge]
    additionalMachines: [c7i.xlarge, g6.xlarge] # for additional pools only
    internalOnlyMachines: [g6]
    regions:
      default: [eu-central-1, eu-west-1, us-east-1, ap-southeast-1]
      cf-eu11: [eu-central-1] # this platform region has EU access
  azure,build-runtime-azure:
    upgradableToPlans: [build-runtime-azure]
    regularMachines: [Standard_D2s_v5, Standard_D4s_v5, Standard_D8s_v5]
    additionalMachines: [Standard_F8s_v2]
    regions: &azure
      default: [westeurope, eastus, southeastasia]
      cf-ch20: [switzerlandnorth]
  azure_lite:
    volumeSizeGb: 60
    regularMachines: [Standard_D2s_v5, Standard_D4s_v5]
    regions: *azure
  gcp,build-runtime-gcp:
    regularMachines: [n2-standard-2, n2-standard-4, n2-standard-8]
    regions:
      default: [europe-west3, us-central1, asia-south1]
      cf-sa30: [me-central2]
  sap-converged-cloud:
    regularMachines: [g_c2_m8, g_c4_m16]
    regions:
      default: [eu-de-1]
  alicloud,build-runtime-alicloud:
    regularMachines: [ecs.g9i.large, ecs.g9i.xlarge]
    regions:
      default: [eu-central-1, cn-shanghai]
  gdch:
    disableNetworking: true
    disableColocateControlPlane: true
    disableGvisor: true
    regularMachines: [n3-standard-4-gdc]
    regions:
      default: [us-west16]

# `--providers FILE` replaces this key with the broker's own file. It covers the regions of trials too.
providers:
  aws:
    dualStack: true
    machinesVersions:
      mi.{size}: m7i.{size} # requests say mi.large; the Runtime gets m7i.large
    regionsSupportingMachine:
      g6: # only here, and only in these zones
        eu-central-1: [a, b]
        us-east-1: [a, b, d]
    regions:
      eu-central-1: { zones: [a, b, c] }
      eu-west-1: { zones: [a, b, c] }
      us-east-1: { zones: [a, b, c, d] }
      ap-southeast-1: { zones: [a, b, c] }
  azure:
    regions:
      westeurope: { zones: ["1", "2", "3"] }
      eastus: { zones: ["1", "2", "3"] }
      southeastasia: { zones: ["1", "2", "3"] }
      switzerlandnorth: { zones: ["1", "2", "3"] }
  gcp:
    regions:
      europe-west3: { zones: [a, b, c] }
      us-central1: { zones: [a, b, c, f] }
      asia-south1: { zones: [a, b, c] }
      me-central2: { zones: [a, b, c] }
  sap-converged-cloud:
    regions:
      eu-de-1: { zones: [a, b, d] }
  alicloud:
    regions:
      eu-central-1: { zones: [a, b, c] }
      cn-shanghai: { zones: [b, e] }
  gdch:
    regions:
      us-west16: { zones: [a, b, c] }
