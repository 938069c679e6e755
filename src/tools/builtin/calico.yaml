name: Calico
catalogue:
  - class: load-bearing
    domains: [projectcalico.org]
    removal: addresses change
