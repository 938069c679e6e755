name: Wave
managers: [wave]
writes:
  - keys: [wave.pusher.com/config-hash]
    stamp: true
    returns: at once
    persistent: true
    atOnce: true
optOut: >-
  Take wave.pusher.com/update-on-config-change out of the place that declares it for this workload.
catalogue:
  - class: load-bearing
    keys: [wave.pusher.com/*]
    removal: reloads stop or repeat
