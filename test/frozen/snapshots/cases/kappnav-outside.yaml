scan:
  exit: 1
  risks:
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: kappnav.status.flyover
      field: annotations
      effect: fight
      basis: known
      tool: kAppNav
      owner: Strimzi
      reason: kAppNav put this annotation on the StatefulSet. Strimzi takes it out at its next sync, and the key comes back in 2 s.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Strimzi cannot be told to keep a key whose value changes.
        # Otherwise there is no lasting fix but the guard. Let the guard's webhook keep it out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys:
        #       - "kappnav.status.flyover"
        #       - "kappnav.status.flyover.nls"
        #       - "kappnav.status.value"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["kappnav-outside"]
        #       names: ["events-kafka"]
        #     outside: applications
        #     action: remove
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: kappnav.status.flyover.nls
      field: annotations
      effect: fight
      basis: known
      tool: kAppNav
      owner: Strimzi
      reason: kAppNav put this annotation on the StatefulSet. Strimzi takes it out at its next sync, and the key comes back in 2 s.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Strimzi cannot be told to keep a key whose value changes.
        # Otherwise there is no lasting fix but the guard. Let the guard's webhook keep it out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys:
        #       - "kappnav.status.flyover"
        #       - "kappnav.status.flyover.nls"
        #       - "kappnav.status.value"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["kappnav-outside"]
        #       names: ["events-kafka"]
        #     outside: applications
        #     action: remove
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: kappnav.status.value
      field: annotations
      effect: fight
      basis: known
      tool: kAppNav
      owner: Strimzi
      reason: kAppNav put this annotation on the StatefulSet. Strimzi takes it out at its next sync, and the key comes back in 2 s.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Strimzi cannot be told to keep a key whose value changes.
        # Otherwise there is no lasting fix but the guard. Let the guard's webhook keep it out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys:
        #       - "kappnav.status.flyover"
        #       - "kappnav.status.flyover.nls"
        #       - "kappnav.status.value"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["kappnav-outside"]
        #       names: ["events-kafka"]
        #     outside: applications
        #     action: remove
  unknown: []
  findings:
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: kappnav.status.flyover
      location: metadata
      writers: []
      tool: kAppNav
      owner: strimzi
      verdict: polluted
      action: remove
      reason: Rule "kappnav" matches, and no Application selects this object.
      rule: kappnav
      reaction: Strimzi takes the key out again.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Strimzi cannot be told to keep a key whose value changes.
        # Otherwise there is no lasting fix but the guard. Let the guard's webhook keep it out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys:
        #       - "kappnav.status.flyover"
        #       - "kappnav.status.flyover.nls"
        #       - "kappnav.status.value"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["kappnav-outside"]
        #       names: ["events-kafka"]
        #     outside: applications
        #     action: remove
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: kappnav.status.flyover.nls
      location: metadata
      writers: []
      tool: kAppNav
      owner: strimzi
      verdict: polluted
      action: remove
      reason: Rule "kappnav" matches, and no Application selects this object.
      rule: kappnav
      reaction: Strimzi takes the key out again.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Strimzi cannot be told to keep a key whose value changes.
        # Otherwise there is no lasting fix but the guard. Let the guard's webhook keep it out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys:
        #       - "kappnav.status.flyover"
        #       - "kappnav.status.flyover.nls"
        #       - "kappnav.status.value"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["kappnav-outside"]
        #       names: ["events-kafka"]
        #     outside: applications
        #     action: remove
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: kappnav.status.value
      location: metadata
      writers: []
      tool: kAppNav
      owner: strimzi
      verdict: polluted
      action: remove
      reason: Rule "kappnav" matches, and no Application selects this object.
      rule: kappnav
      reaction: Strimzi takes the key out again.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Strimzi cannot be told to keep a key whose value changes.
        # Otherwise there is no lasting fix but the guard. Let the guard's webhook keep it out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys:
        #       - "kappnav.status.flyover"
        #       - "kappnav.status.flyover.nls"
        #       - "kappnav.status.value"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["kappnav-outside"]
        #       names: ["events-kafka"]
        #     outside: applications
        #     action: remove
    - kind: StatefulSet
      namespace: kappnav-outside
      name: events-kafka
      key: strimzi.io/kafka-version
      location: metadata
      writers: []
      tool: Strimzi
      owner: strimzi
      verdict: protected
      action: none
      reason: It belongs to Strimzi, and no setting removes it.
    - kind: StatefulSet
      namespace: kappnav-outside
      name: orders
      key: kappnav.status.flyover
      location: metadata
      writers: []
      tool: kAppNav
      verdict: member
      action: none
      reason: Rule "kappnav" matches, but Application shop covers the object.
      rule: kappnav
    - kind: StatefulSet
      namespace: kappnav-outside
      name: orders
      key: kappnav.status.flyover.nls
      location: metadata
      writers: []
      tool: kAppNav
      verdict: member
      action: none
      reason: Rule "kappnav" matches, but Application shop covers the object.
      rule: kappnav
    - kind: StatefulSet
      namespace: kappnav-outside
      name: orders
      key: kappnav.status.value
      location: metadata
      writers: []
      tool: kAppNav
      verdict: member
      action: none
      reason: Rule "kappnav" matches, but Application shop covers the object.
      rule: kappnav
  notes:
    - No managedFields on 2 annotated objects, so writers are unknown. Save objects with "kubectl get -o yaml --show-managed-fields".
