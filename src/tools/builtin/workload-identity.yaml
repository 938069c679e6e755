name: Workload Identity
catalogue:
  - class: load-bearing
    keys: [iam.gke.io/*, azure.workload.identity/*]
    removal: cloud credentials are lost
