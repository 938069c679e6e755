name: MetalLB
managers: [controller]
writes:
  - keys: ['{metallb.io,metallb.universe.tf}/ip-allocated-from-pool']
    returns: at once
    persistent: true
    atOnce: true
catalogue:
  - class: load-bearing
    keys: ['{metallb.universe.tf,metallb.io}/{address-pool,loadBalancerIPs,allow-shared-ip}']
    removal: the address changes
