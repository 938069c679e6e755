name: a cloud load balancer
catalogue:
  - class: protected
    keys: [loadbalancer.openstack.org/*, load-balancer.hetzner.cloud/*, kubernetes.digitalocean.com/*]
    removal: the load balancer is changed or replaced
