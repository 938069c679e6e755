name: Infisical
managers: [manager]
writes:
  - keys: [secrets.infisical.com/managed-secret.*]
    stamp: true
    returns: at the next sync
    persistent: true
optOut: Take secrets.infisical.com/auto-reload out of the place that declares it for this workload.
catalogue:
  - class: load-bearing
    keys: [secrets.infisical.com/*]
    removal: secrets stop syncing, or pods roll at each sync
