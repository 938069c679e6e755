name: Multus
catalogue:
  - class: load-bearing
    keys: [k8s.v1.cni.cncf.io/*]
    removal: extra networks are no longer attached
