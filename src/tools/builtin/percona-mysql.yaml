name: Percona's MySQL operator
priority: 1
owns:
  references: [ps.percona.com]
reactions:
  workloads: { annotations: strips, template.annotations: drops }
  Service: { annotations: strips }
fixes:
  - kinds: [Service]
    fields: [annotations]
    operation: list
    path: spec.ignoreAnnotations
  - kinds: [Service]
    fields: [labels]
    operation: list
    path: spec.ignoreLabels
