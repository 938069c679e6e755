scan:
  exit: 0
  risks:
    - kind: StatefulSet
      namespace: orders
      name: carts
      key: cost-centre
      field: labels
      effect: fight
      basis: known
      owner: the MongoDB community operator
      reason: An admission webhook or policy put this label on the StatefulSet. The MongoDB community operator takes it out at each sync, and the webhook adds it to that same write.
      remedy: |-
        # If nothing needs the key, exclude this object from the webhook or policy that adds it. Look for that among the MutatingWebhookConfigurations.
        # If its value is fixed, look in the CRD of MongoDBCommunity for a field that declares such a label on this StatefulSet. It may have none. Not checked yet: that needs the CRD of MongoDBCommunity.
        annotation-guard fix -n orders StatefulSet/carts --key cost-centre --field labels
  unknown: []
  findings:
    - kind: StatefulSet
      namespace: orders
      name: carts
      key: gatekeeper.sh/mutation-id
      location: metadata
      writers: []
      tool: Gatekeeper
      owner: mongodb-community
      verdict: unattributed
      action: none
      reason: No writer is known, and no rule names it.
      reaction: The MongoDB community operator keeps the key.
    - kind: StatefulSet
      namespace: orders
      name: carts
      key: gatekeeper.sh/mutations
      location: metadata
      writers: []
      tool: Gatekeeper
      owner: mongodb-community
      verdict: unattributed
      action: none
      reason: No writer is known, and no rule names it.
      reaction: The MongoDB community operator keeps the key.
  notes: []
watch:
  exit: 1
  risks:
    - kind: StatefulSet
      namespace: orders
      name: carts
      key: gatekeeper.sh/mutation-id
      field: annotations
      effect: fight
      basis: observed
      tool: Gatekeeper
      owner: the MongoDB community operator
      reason: "Gatekeeper's admission webhook gives this annotation a new value on writes that change nothing else: 8 writes, and no rollout. Each write makes the MongoDB community operator reconcile, which most likely causes the next write."
      rounds: 8
      rollouts: 0
      recreations: 0
      seconds: 0
      remedy: "# Run Gatekeeper without --mutation-annotations, or list the namespace under excludedNamespaces for the process mutation-webhook in Gatekeeper's Config."
  notes: []
