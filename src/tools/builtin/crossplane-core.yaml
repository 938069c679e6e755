name: Crossplane
catalogue:
  - class: load-bearing
    keys: [crossplane.io/*]
    removal: the link to the cloud resource is lost
