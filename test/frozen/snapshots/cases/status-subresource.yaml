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
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. Not checked yet: that needs the OperatorConfiguration that the owner uses.
        annotation-guard fix -n status-subresource Service/db --key cloud.google.com/neg-status --key field.cattle.io/publicEndpoints --key metallb.io/ip-allocated-from-pool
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
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. Not checked yet: that needs the OperatorConfiguration that the owner uses.
        annotation-guard fix -n status-subresource Service/db --key cloud.google.com/neg-status --key field.cattle.io/publicEndpoints --key metallb.io/ip-allocated-from-pool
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
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. Not checked yet: that needs the OperatorConfiguration that the owner uses.
        annotation-guard fix -n status-subresource Service/db --key cloud.google.com/neg-status --key field.cattle.io/publicEndpoints --key metallb.io/ip-allocated-from-pool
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
        # Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator. Not checked yet: that needs the OperatorConfiguration that the owner uses.
        annotation-guard fix -n status-subresource Service/db --key cloud.google.com/neg-status --key field.cattle.io/publicEndpoints --key metallb.io/ip-allocated-from-pool
  notes: []
