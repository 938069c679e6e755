name: Strimzi
hook: strimzi
priority: 1
owns:
  references: [kafka.strimzi.io]
  labels: [app.kubernetes.io/managed-by=strimzi-cluster-operator]
managers: [strimzi-cluster-operator, strimzi-kafka-operator]
# Up to 0.16 a key on the brokers' ConfigMap restarts every pod. From 0.51 it keeps keys on claims, Services,
# ConfigMaps, Ingresses and ServiceAccounts. It spares Rancher's keys on external Services and Ingresses.
reactions:
  workloads: { annotations: strips, template.annotations: restarts }
  StatefulSet: { labels: restarts }
  Pod: { annotations: keeps }
  default: { annotations: strips }
# Strimzi's own source spares these. None of its lists can be configured.
exceptions:
  - kinds: [PersistentVolumeClaim]
    fields: [annotations]
    keys: ['{pv,volume,volume.beta}.kubernetes.io/*']
    reaction: keeps
  - kinds: [Ingress]
    fields: [annotations]
    keys: [field.cattle.io*]
    reaction: keeps
catalogue:
  - class: protected
    keys: [strimzi.io/*]
    removal: brokers roll
