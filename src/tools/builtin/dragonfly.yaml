name: the Dragonfly operator
owns:
  references: [dragonflydb.io]
# Its StatefulSet is `OnDelete`, but it deletes a pod itself when the template changes.
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  Service: { annotations: keeps }
restartsPods: true
fixes:
  - fields: [template.annotations]
    operation: declare
    path: spec.podMetadata.annotations
  - fields: [template.labels]
    operation: declare
    path: spec.podMetadata.labels
