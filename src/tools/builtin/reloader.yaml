name: Reloader
managers: [Reloader]
writes:
  - keys: [reloader.stakater.com/last-reloaded-from]
    paths: ['*.env?STAKATER_*']
    stamp: true
    returns: when a ConfigMap or Secret changes
optOut: >-
  Take Reloader's auto, reload and search annotations out of the place that declares them for this workload.
  Or, for all workloads, put reloader.stakater.com/ignore: "true" on the ConfigMap or Secret. A change then
  no longer restarts the pods.
catalogue:
  - class: load-bearing
    domains: [reloader.stakater.com]
    removal: reloads stop or repeat
