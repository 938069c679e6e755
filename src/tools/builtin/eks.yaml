name: EKS
catalogue:
  - class: load-bearing
    keys: [eks.amazonaws.com/*]
    removal: cloud credentials are lost
