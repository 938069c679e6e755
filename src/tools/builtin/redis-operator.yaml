name: redis-operator
owns:
  references: [redis.redis.opstreelabs.in]
reactions:
  workloads: { annotations: keeps, template.annotations: drops }
copyFilter: >-
  List an annotation in spec.kubernetesConfig.ignoreAnnotations of the resource. That does not cover labels.
catalogue:
  - class: protected
    keys: [redis.opstreelabs.*, storageCapacity]
    removal: the operator loses track of its object or of a resize
