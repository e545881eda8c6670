# Used while runtimeManager.config is empty: enough to try the service, with trials on Azure alone.
kubernetesVersion: "1.33"
# No one can hold this domain, so no one can log in to a cluster through it.
oidcDefaults: {clientID: unset, issuerURL: "https://unset.invalid"}
enablePlans: [trial]
providers:
  azure:
    regions:
      eastus: {zones: ["1", "2", "3"]}
      southeastasia: {zones: ["1", "2", "3"]}
      switzerlandnorth: {zones: ["1", "2", "3"]}
      westeurope: {zones: ["1", "2", "3"]}
