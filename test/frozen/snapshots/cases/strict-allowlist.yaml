scan:
  exit: 0
  risks:
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: kubectl.kubernetes.io/restartedAt
      field: template.annotations
      effect: restart
      basis: inferred
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      owner: operator
      reason: kubectl rollout restart put this annotation in the pod template. operator keeps a hash of its desired state on the object, so it probably takes it out when it next updates the object, which rolls the pods again.
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # No setting is known that makes the owner keep such an annotation on its pods.
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: scanner.example.net/seen
      field: template.annotations
      effect: restart
      basis: inferred
      writers:
        - scanner
      owner: operator
      reason: The field manager "scanner" put this annotation in the pod template. operator keeps a hash of its desired state on the object, so it probably takes it out when it next updates the object, which rolls the pods again.
      remedy: |-
        # If nothing needs the key, configure "scanner" not to write it here.
        # No setting is known that makes the owner keep such an annotation on its pods.
        # Otherwise there is no lasting fix but the guard. If nothing needs the key, let the guard's webhook keep it out, with a rule that names it. Removal without the webhook never touches a pod template.
        # rules:
        #   - keys:
        #       - "scanner.example.net/seen"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["strict-allowlist"]
        #       names: ["db"]
        #     action: remove
  unknown: []
  findings:
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: downscaler/original-replicas
      location: metadata
      writers:
        - kube-downscaler
      tool: kube-downscaler
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: load-bearing
      action: none
      reason: It belongs to kube-downscaler. Without it, the workload never scales back up.
      reaction: operator probably keeps the key.
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: operator-hash
      location: metadata
      writers:
        - operator
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: owner
      action: none
      reason: The object's owner wrote it.
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: scanner.example.net/seen
      location: metadata
      writers:
        - scanner
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: foreign
      action: remove
      reason: The main owner did not write it, and no rule or "allow" entry matches.
      line: 1
      reaction: operator probably keeps the key.
      remedy: |-
        # If nothing needs the key, configure "scanner" not to write it here.
        # If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in annotation-guard/ignored-keys.
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: team.example.com/oncall
      location: metadata
      writers:
        - scanner
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: allowed
      action: none
      reason: An "allow" entry matches.
      line: 4
      reaction: operator probably keeps the key.
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: kubectl.kubernetes.io/restartedAt
      location: template
      writers:
        - kubectl-rollout
      tool: kubectl rollout restart
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
      reaction: operator probably keeps the key until its next update.
      remedy: |-
        # Next time, use the owner's own way to restart, or delete the pods one at a time.
        # No setting is known that makes the owner keep such an annotation on its pods.
    - kind: StatefulSet
      namespace: strict-allowlist
      name: db
      key: scanner.example.net/seen
      location: template
      writers:
        - scanner
      time: 2026-12-25T14:57:16Z
      owner: operator
      verdict: foreign
      action: report
      reason: The main owner did not write it, and no rule or "allow" entry matches. It is in the pod template, where a removal would roll the pods again.
      line: 1
      reaction: operator probably keeps the key until its next update.
      remedy: |-
        # If nothing needs the key, configure "scanner" not to write it here.
        # No setting is known that makes the owner keep such an annotation on its pods.
        # Otherwise there is no lasting fix but the guard. If nothing needs the key, let the guard's webhook keep it out, with a rule that names it. Removal without the webhook never touches a pod template.
        # rules:
        #   - keys:
        #       - "scanner.example.net/seen"
        #     objects:
        #       kinds: [StatefulSet.apps]
        #       namespaces: ["strict-allowlist"]
        #       names: ["db"]
        #     action: remove
  notes: []
