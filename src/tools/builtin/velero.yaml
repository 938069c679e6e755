name: Velero
managers: [velero, velero-server]
writes:
  - keys:
      ['velero.io/{backup,restore}-name', 'openshift.io/{backup,restore}-{server-version,registry-hostname}']
    returns: at the next restore
    restores: true
# It has no opt-out. An object that is left out of a backup or a restore may hold data or keys.
catalogue:
  - class: load-bearing
    domains: [velero.io]
    removal: backups change
