name: Dapr
catalogue:
  - class: load-bearing
    keys: [dapr.io/*]
    removal: the sidecar is lost
