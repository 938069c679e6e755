scan:
  exit: 1
  risks:
    - kind: StatefulSet
      namespace: owner-under-wildcard
      name: db
      key: field.cattle.io/publicEndpoints
      field: annotations
      effect: recreate
      basis: known
      writers:
        - rancher
      tool: Rancher
      owner: Zalando's Postgres operator
      reason: Rancher put this annotation on the StatefulSet. Zalando's Postgres operator deletes and recreates the StatefulSet over it at its next sync.
      remedy: |-
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. The command assumes the usual name and namespace of its configuration.
        kubectl get -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator -o 'jsonpath={.configuration.kubernetes.ignored_annotations}' |
          grep -qF '"field.cattle.io/publicEndpoints"' ||
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"add","path":"/configuration/kubernetes/ignored_annotations/-","value":"field.cattle.io/publicEndpoints"}]' 2>/dev/null ||
          { kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=merge -p '{"configuration":{"kubernetes":{}}}' &&
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"test","path":"/configuration/kubernetes/ignored_annotations","value":null},{"op":"add","path":"/configuration/kubernetes/ignored_annotations","value":["field.cattle.io/publicEndpoints"]}]'; }
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["field.cattle.io/publicEndpoints"]
        #     objects: { kinds: [StatefulSet.apps] }
        #     action: remove
  unknown: []
  findings:
    - kind: StatefulSet
      namespace: owner-under-wildcard
      name: db
      key: field.cattle.io/description
      location: metadata
      writers:
        - postgres-operator
      tool: Zalando's Postgres operator
      time: 2026-12-25T14:57:16Z
      owner: zalando
      verdict: owner
      action: none
      reason: The object's owner wrote it.
    - kind: StatefulSet
      namespace: owner-under-wildcard
      name: db
      key: field.cattle.io/publicEndpoints
      location: metadata
      writers:
        - rancher
      tool: Rancher
      time: 2026-12-25T14:57:16Z
      owner: zalando
      verdict: polluted
      action: remove
      reason: Rule "rancher" matches.
      rule: rancher
      line: 2
      reaction: Zalando's Postgres operator deletes and recreates the object at its next sync.
      remedy: |-
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. The command assumes the usual name and namespace of its configuration.
        kubectl get -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator -o 'jsonpath={.configuration.kubernetes.ignored_annotations}' |
          grep -qF '"field.cattle.io/publicEndpoints"' ||
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"add","path":"/configuration/kubernetes/ignored_annotations/-","value":"field.cattle.io/publicEndpoints"}]' 2>/dev/null ||
          { kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=merge -p '{"configuration":{"kubernetes":{}}}' &&
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"test","path":"/configuration/kubernetes/ignored_annotations","value":null},{"op":"add","path":"/configuration/kubernetes/ignored_annotations","value":["field.cattle.io/publicEndpoints"]}]'; }
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["field.cattle.io/publicEndpoints"]
        #     objects: { kinds: [StatefulSet.apps] }
        #     action: remove
  notes: []
