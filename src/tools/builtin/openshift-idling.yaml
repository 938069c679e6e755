name: OpenShift idling
catalogue:
  - class: load-bearing
    keys: [idling.alpha.openshift.io/*]
    removal: traffic no longer wakes the workload
