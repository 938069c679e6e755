name: Rancher
managers: [rancher, agent]
writes:
  - keys: [field.cattle.io/publicEndpoints]
    returns: at once
    changes: true
    persistent: true
    atOnce: true
catalogue:
  - class: load-bearing
    keys: [field.cattle.io/projectId]
    removal: the namespace leaves its project
