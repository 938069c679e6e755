name: kube2iam
catalogue:
  - class: load-bearing
    keys: [iam.amazonaws.com/*]
    removal: cloud credentials are lost
