name: Keel
managers: [keel]
writes:
  - keys: [keel.sh/update-time]
    companions: [kubernetes.io/change-cause]
    stamp: true
    returns: at the next image update
optOut: Set keel.sh/policy to "never" in the place that declares it for this workload.
catalogue:
  - class: load-bearing
    keys: [keel.sh/*]
    removal: updates stop or repeat
