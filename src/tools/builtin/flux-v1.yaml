name: Flux v1
catalogue:
  - class: informational
    keys: [fluxcd.io/sync-checksum]
    removal: nothing changes
