name: the AKS admissions enforcer
managers: [admissionsenforcer]
writes:
  - paths: ['*namespaceSelector*']
    returns: at once
    persistent: true
    atOnce: true
optOut: >-
  Declare admissions.enforcer/disabled: "true" on the webhook configuration, and exclude kube-system
  yourself.
catalogue:
  - class: load-bearing
    keys: [admissions.enforcer/disabled]
    removal: AKS rewrites the webhook's selector
