name: Java Operator SDK
catalogue:
  - class: protected
    keys: [javaoperatorsdk.io/*]
    removal: the operator loses track of its object
