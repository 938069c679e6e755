name: GKE Autopilot
writes:
  - keys: ['autopilot.gke.io/{resource-adjustment,warden-version}']
    returns: on each write
    persistent: true
