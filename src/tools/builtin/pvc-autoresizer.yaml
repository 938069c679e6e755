name: pvc-autoresizer
catalogue:
  - class: load-bearing
    keys: [resize.topolvm.io/*]
    removal: volumes stop growing
