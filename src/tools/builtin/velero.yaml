name: Velero
managers: [velero, velero-server]
writes:
  - keys:
      ['velero.io/{backup,restore}-name', 'openshift.io/{backup,restore}-{server-version,registry-hostname}']
    returns: at the next restore
optOut: >-
  Leave the object out of the next restore, so that its owner creates it again. The label
  velero.io/exclude-from-backup: "true" keeps it out of backups.
catalogue:
  - class: load-bearing
    domains: [velero.io]
    removal: backups change
