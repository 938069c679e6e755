name: Goldilocks
catalogue:
  - class: load-bearing
    keys: [goldilocks.fairwinds.com/*]
    removal: resource recommendations change
