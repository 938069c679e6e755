scan:
  exit: 0
  risks:
    - kind: StatefulSet
      namespace: ledger
      name: accounts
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
      namespace: ledger
      name: accounts
      key: field.cattle.io/publicEndpoints
      location: metadata
      writers:
        - rancher
      tool: Rancher
      time: 2026-12-26T08:43:27Z
      owner: zalando
      verdict: foreign
      action: report
      reason: The main owner did not write it, and no rule or "allow" entry matches.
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
watch:
  exit: 1
  risks:
    - kind: StatefulSet
      namespace: ledger
      name: accounts
      key: field.cattle.io/publicEndpoints
      field: annotations
      effect: recreate
      basis: observed
      writers:
        - rancher
      tool: Rancher
      owner: Zalando's Postgres operator
      reason: "Each time Rancher writes this annotation, the StatefulSet is deleted, and Zalando's Postgres operator creates it again: 4 recreations in 13 s."
      rounds: 4
      rollouts: 0
      recreations: 4
      seconds: 13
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
