name: kube-downscaler
managers: [pykube-ng]
writes:
  - keys: [downscaler/original-replicas]
    needed: true
    returns: at the next scale-down
    changes: true
optOut: >-
  Once the workload is scaled up again, put downscaler/exclude: "true" on the namespace, or name the
  workload in --exclude-deployments.
catalogue:
  - class: load-bearing
    keys: [downscaler/*]
    removal: the workload never scales back up
