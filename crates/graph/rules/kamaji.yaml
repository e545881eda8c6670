# Kamaji runs control planes as pods of the management cluster.
rules:
  # Its CRD lacks clusterctl's labels. Left behind, it is collected with its owner, and its finalizer erases the cluster's data.
  # Kamaji heeds only its own pause, and makes a new CA for a copy that arrives before its Secrets.
  # The status names the database schema and user, and Kamaji's own restore guide keeps it.
  - kind: TenantControlPlane.kamaji.clastix.io
    source: https://github.com/clastix/kamaji/blob/ddbabd87ed0e8d7c319414383e153c46f21733a9/controllers/tenantcontrolplane_controller.go
    moves: whenTied
    copyStatus: true
    pause: kamaji.clastix.io/paused
    warning: >-
      a hosted control plane is down until the target starts it, and its data does not move; see that the target's
      DataStore reaches the same database, and that the endpoint leads to the new pods
    names:
      - {field: spec.dataStore, kind: DataStore.kamaji.clastix.io, relation: needs}
      - {field: spec.dataStoreOverrides.dataStore, kind: DataStore.kamaji.clastix.io, relation: needs}

  # The target refuses a control plane whose DataStore is missing. Nothing ties the credentials to it but these names.
  - kind: DataStore.kamaji.clastix.io
    source: https://github.com/clastix/kamaji/blob/ddbabd87ed0e8d7c319414383e153c46f21733a9/api/v1alpha1/datastore_types.go
    moves: whenTied
    names:
      - {field: spec.basicAuth.username.secretReference, kind: Secret, relation: needs}
      - {field: spec.basicAuth.password.secretReference, kind: Secret, relation: needs}
      - {field: spec.tlsConfig.certificateAuthority.certificate.secretReference, kind: Secret, relation: needs}
      - {field: spec.tlsConfig.certificateAuthority.privateKey.secretReference, kind: Secret, relation: needs}
      - {field: spec.tlsConfig.clientCertificate.certificate.secretReference, kind: Secret, relation: needs}
      - {field: spec.tlsConfig.clientCertificate.privateKey.secretReference, kind: Secret, relation: needs}
