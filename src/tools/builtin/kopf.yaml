name: kopf
catalogue:
  - class: protected
    keys: [kopf.zalando.org/*]
    removal: handlers run again
