name: Redpanda's older operator
owns:
  annotations: [redpanda.com/last-applied]
reactions:
  workloads: { annotations: drops, template.annotations: drops }
catalogue:
  - class: protected
    keys: [redpanda.com/last-applied]
    removal: the operator updates the object
manifestCopies: [redpanda.com/last-applied]
