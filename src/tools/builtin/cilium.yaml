name: Cilium
catalogue:
  - class: load-bearing
    keys: [io.cilium/*, io.cilium.*]
    domains: [cilium.io]
    removal: addresses change, or a global Service or a policy is lost
