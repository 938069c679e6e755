name: the OpenShift router
catalogue:
  - class: load-bearing
    keys: [haproxy.router.openshift.io/*]
    removal: an IP allowlist is lost
