name: Doppler
managers: [manager]
writes:
  - keys: [secrets.doppler.com/secretsupdate.*]
    stamp: true
    returns: within a minute
    persistent: true
optOut: Take secrets.doppler.com/reload out of the place that declares it for this Deployment.
catalogue:
  - class: load-bearing
    keys: [secrets.doppler.com/*]
    removal: secrets stop syncing, or pods roll at each sync
