scan:
  exit: 0
  risks:
    - kind: Service
      namespace: status-subresource
      name: db
      key: cloud.google.com/neg-status
      field: annotations
      effect: lost
      basis: known
      writers:
        - glbc
      tool: GKE
      owner: Zalando's Postgres operator
      reason: GKE put this annotation on the Service. Zalando's Postgres operator takes it out when it next updates the object; without it, backends drop, or an internal load balancer turns public.
      remedy: |-
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. The command assumes the usual name and namespace of its configuration.
        kubectl get -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator -o 'jsonpath={.configuration.kubernetes.ignored_annotations}' |
          grep -qF '"cloud.google.com/neg-status"' ||
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"add","path":"/configuration/kubernetes/ignored_annotations/-","value":"cloud.google.com/neg-status"}]' 2>/dev/null ||
          { kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=merge -p '{"configuration":{"kubernetes":{}}}' &&
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"test","path":"/configuration/kubernetes/ignored_annotations","value":null},{"op":"add","path":"/configuration/kubernetes/ignored_annotations","value":["cloud.google.com/neg-status"]}]'; }
        # Let the guard keep the key, with a "preserve" entry. It needs Service under "kinds", and without the webhook the key is missing until the guard restores it.
        # preserve:
        #   - keys: ["cloud.google.com/neg-status"]
        #     objects: { kinds: [Service] }
        #     action: restore
  unknown: []
  findings:
    - kind: Service
      namespace: status-subresource
      name: db
      key: cloud.google.com/neg-status
      location: metadata
      writers:
        - glbc
      tool: GKE
      time: 2026-12-25T14:57:16Z
      owner: zalando
      verdict: load-bearing
      action: none
      reason: It belongs to GKE. Without it, backends drop, or an internal load balancer turns public.
      reaction: Zalando's Postgres operator keeps the key until its next update.
      remedy: |-
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. The command assumes the usual name and namespace of its configuration.
        kubectl get -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator -o 'jsonpath={.configuration.kubernetes.ignored_annotations}' |
          grep -qF '"cloud.google.com/neg-status"' ||
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"add","path":"/configuration/kubernetes/ignored_annotations/-","value":"cloud.google.com/neg-status"}]' 2>/dev/null ||
          { kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=merge -p '{"configuration":{"kubernetes":{}}}' &&
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"test","path":"/configuration/kubernetes/ignored_annotations","value":null},{"op":"add","path":"/configuration/kubernetes/ignored_annotations","value":["cloud.google.com/neg-status"]}]'; }
        # Let the guard keep the key, with a "preserve" entry. It needs Service under "kinds", and without the webhook the key is missing until the guard restores it.
        # preserve:
        #   - keys: ["cloud.google.com/neg-status"]
        #     objects: { kinds: [Service] }
        #     action: restore
    - kind: Service
      namespace: status-subresource
      name: db
      key: field.cattle.io/publicEndpoints
      location: metadata
      writers:
        - rancher
      tool: Rancher
      time: 2026-12-25T14:57:16Z
      owner: zalando
      verdict: foreign
      action: report
      reason: The main owner did not write it, and no rule or "allow" entry matches.
      reaction: Zalando's Postgres operator keeps the key until its next update.
      remedy: |-
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. The command assumes the usual name and namespace of its configuration.
        kubectl get -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator -o 'jsonpath={.configuration.kubernetes.ignored_annotations}' |
          grep -qF '"field.cattle.io/publicEndpoints"' ||
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"add","path":"/configuration/kubernetes/ignored_annotations/-","value":"field.cattle.io/publicEndpoints"}]' 2>/dev/null ||
          { kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=merge -p '{"configuration":{"kubernetes":{}}}' &&
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"test","path":"/configuration/kubernetes/ignored_annotations","value":null},{"op":"add","path":"/configuration/kubernetes/ignored_annotations","value":["field.cattle.io/publicEndpoints"]}]'; }
    - kind: Service
      namespace: status-subresource
      name: db
      key: metallb.io/ip-allocated-from-pool
      location: metadata
      writers:
        - controller
      tool: MetalLB
      time: 2026-12-25T14:57:16Z
      owner: zalando
      verdict: foreign
      action: report
      reason: The main owner did not write it, and no rule or "allow" entry matches.
      reaction: Zalando's Postgres operator keeps the key until its next update.
      remedy: |-
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. The command assumes the usual name and namespace of its configuration.
        kubectl get -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator -o 'jsonpath={.configuration.kubernetes.ignored_annotations}' |
          grep -qF '"metallb.io/ip-allocated-from-pool"' ||
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"add","path":"/configuration/kubernetes/ignored_annotations/-","value":"metallb.io/ip-allocated-from-pool"}]' 2>/dev/null ||
          { kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=merge -p '{"configuration":{"kubernetes":{}}}' &&
          kubectl patch -n postgres-operator operatorconfigurations.acid.zalan.do/postgres-operator --type=json -p '[{"op":"test","path":"/configuration/kubernetes/ignored_annotations","value":null},{"op":"add","path":"/configuration/kubernetes/ignored_annotations","value":["metallb.io/ip-allocated-from-pool"]}]'; }
  notes: []
