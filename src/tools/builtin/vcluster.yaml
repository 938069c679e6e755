name: vcluster
writes:
  - keys: ['vcluster.loft.sh/{object,managed}-*']
    needed: true
    returns: at once
    persistent: true
    atOnce: true
  - keys: [loft.sh/paused*]
    needed: true
    returns: at the next pause
    optOut: Resume the virtual cluster.
catalogue:
  - class: protected
    keys: [vcluster.loft.sh/*]
    removal: the copy loses its tie to the virtual object
  - class: load-bearing
    keys: [loft.sh/paused*, loft.sh/restoring]
    removal: resuming skips the workload, or brings back one replica
