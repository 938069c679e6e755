name: Kueue
catalogue:
  - class: load-bearing
    keys: [kueue.x-k8s.io/*]
    removal: a pod group is miscounted or never admitted
