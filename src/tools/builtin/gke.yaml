name: GKE
managers: [glbc]
# Both keys tie a load balancer to its backends, so no opt-out is safe to advise.
writes:
  - keys: [cloud.google.com/neg-status]
    needed: true
    returns: at once
    persistent: true
    atOnce: true
    changes: true
  - injects: [cloud.google.com/neg]
    needed: true
    returns: at once
    persistent: true
    atOnce: true
catalogue:
  - class: load-bearing
    keys: [networking.gke.io/*, controller.autoneg.dev/*]
    domains: [cloud.google.com]
    removal: backends drop, or an internal load balancer turns public
