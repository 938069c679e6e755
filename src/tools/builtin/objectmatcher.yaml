name: an operator built on k8s-objectmatcher
# Operators that have an entry of their own use this library too.
priority: -1
owns:
  annotations: [banzaicloud.com/last-applied]
reactions:
  default: { annotations: drops, template.annotations: drops }
catalogue:
  - class: protected
    keys: [banzaicloud.com/last-applied]
    removal: the operator updates the object
manifestCopies: [banzaicloud.com/last-applied]
