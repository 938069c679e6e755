name: cert-manager
catalogue:
  - class: load-bearing
    domains: [cert-manager.io]
    removal: certificates are no longer issued or injected
