name: Zalando's Postgres operator
hook: zalando
# Its objects can carry the ownerReferences of whatever made the postgresql resource.
priority: 2
owns:
  references: [acid.zalan.do]
  labels: [application=spilo, application=db-connection-pooler]
  managers: [postgres-operator]
managers: [postgres-operator]
runWith: 2.0.1
# It strips the pooler's template from 1.15.0, and recreates a PodDisruptionBudget from 1.13.0. A template
# label also rolls the pods.
reactions:
  workloads: { annotations: recreates, labels: keeps, template.annotations: recreates }
  Deployment: { annotations: keeps, template.annotations: restarts, template.labels: keeps }
  PodDisruptionBudget: { annotations: recreates, labels: keeps }
  Service: { annotations: drops, labels: keeps }
  default: { annotations: keeps, template.annotations: keeps }
readsAtStart: true
# It syncs every 30 minutes, so keeping the key away most of the time avoids most recreations.
onFight: persist
fixes:
  - fields: [template.labels]
    text: >-
      No setting makes the operator ignore a label. If it should stay, put it on the postgresql resource and
      list it in the operator's inherited_labels, which rolls the pods once.
catalogue:
  - class: protected
    keys: [zalando-postgres-operator-rolling-update-required]
    removal: a pending restart is forgotten
  - class: protected
    keys: [acid.zalan.do/*]
    removal: another operator takes charge
