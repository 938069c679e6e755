name: Kong
catalogue:
  - class: load-bearing
    keys: [konghq.com/*]
    removal: plugins, such as authentication, no longer apply
