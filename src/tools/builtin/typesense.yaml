name: the Typesense operator
owns:
  references: [ts.opentelekomcloud.com]
# On the StatefulSet it overlooks annotations that contain `cattle.io`, or an entry of its ignore list.
reactions:
  workloads: { annotations: restarts, labels: keeps, template.annotations: restarts, template.labels: drops }
  Service: { annotations: strips, labels: keeps }
exceptions:
  - kinds: [StatefulSet]
    fields: [annotations, template.annotations]
    keys: ['*cattle.io*']
    reaction: drops
fixes:
  - kinds: [StatefulSet]
    fields: [annotations, template.annotations]
    operation: list
    path: spec.ignoreAnnotationsFromExternalMutations
    substrings: true
    text: That needs operator 0.3.8 or later.
  - kinds: [Service]
    names: ['*-sts-svc']
    operation: impossible
    text: A TypesenseCluster has no field for the keys of its headless Service.
  - kinds: [Service]
    fields: [annotations]
    operation: declare
    path: spec.service.annotations
  - fields: [template.labels]
    operation: impossible
    text: A TypesenseCluster has no field for the labels of its pods.
catalogue:
  - class: protected
    keys: [ts.opentelekomcloud.com/*]
    removal: the operator restarts the pods
