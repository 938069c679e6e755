# yaml-language-server: $schema=../schema.json
# Zalando's Postgres operator recreates a StatefulSet over any foreign annotation, and Rancher puts
# its key back at once. So the key goes on the operator's ignored_annotations. The operator reads
# that list when it starts: the guard removes the key until you have restarted it.
version: 1
rules:
  - name: rancher
    keys: [field.cattle.io/publicEndpoints] # the operator takes exact keys only
    objects:
      selector: application=spilo
    action: tag
tag:
  zalando:
    namespace: postgres-operator
    kind: OperatorConfiguration
    name: postgres-operator
