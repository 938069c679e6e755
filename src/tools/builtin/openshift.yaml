name: OpenShift
writes:
  - keys: [openshift.io/internal-registry-pull-secret-ref]
    needed: true
    returns: at once, with a new Secret each time
    changes: true
    persistent: true
    atOnce: true
catalogue:
  - class: protected
    keys: [openshift.io/*, 'service.{alpha,beta}.openshift.io/*']
    removal: certificates and pull secrets are made again
  - class: load-bearing
    domains: [openshift.io]
    removal: image triggers stop, or networks or restores change
