name: Vault Secrets Operator
managers: [vault-secrets-operator]
writes:
  - keys: [vso.secrets.hashicorp.com/restartedAt]
    stamp: true
    returns: at the next rotation
optOut: >-
  Take this workload out of spec.rolloutRestartTargets of the VaultStaticSecret, VaultDynamicSecret or
  VaultPKISecret. A rotation then no longer restarts the pods.
catalogue:
  - class: load-bearing
    keys: [vso.secrets.hashicorp.com/*]
    removal: secrets stop syncing, or pods roll
