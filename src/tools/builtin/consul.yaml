name: Consul
catalogue:
  - class: load-bearing
    keys: [consul.hashicorp.com/*]
    removal: the proxy is added or lost
