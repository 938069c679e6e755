name: Vault
catalogue:
  - class: load-bearing
    keys: [vault.hashicorp.com/*]
    removal: secrets are no longer injected
