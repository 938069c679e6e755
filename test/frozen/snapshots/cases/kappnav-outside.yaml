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
        # Declare the key and its value at spec.kafka.template.statefulset.metadata.annotations of the Kafka resource; Strimzi then resets any other value.
        current=$(kubectl get -n kappnav-outside StatefulSet.apps/events-kafka -o 'go-template={{range $k, $v := .metadata.annotations}}{{if eq $k "kappnav.status.flyover"}}{{printf "%q" $v}}{{end}}{{end}}')
        if [ -n "$current" ]; then
          kubectl patch -n kappnav-outside kafkas.kafka.strimzi.io/events --type=merge -p '"spec": {"kafka": {"template": {"statefulset": {"metadata": {"annotations": {"kappnav.status.flyover": '"$current"'}}}}}}'
        else echo 'The key is gone. Try again when it is back.' >&2; fi
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["kappnav.status.flyover"]
        #     objects: { kinds: [StatefulSet.apps] }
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
        # Declare the key and its value at spec.kafka.template.statefulset.metadata.annotations of the Kafka resource; Strimzi then resets any other value.
        current=$(kubectl get -n kappnav-outside StatefulSet.apps/events-kafka -o 'go-template={{range $k, $v := .metadata.annotations}}{{if eq $k "kappnav.status.flyover.nls"}}{{printf "%q" $v}}{{end}}{{end}}')
        if [ -n "$current" ]; then
          kubectl patch -n kappnav-outside kafkas.kafka.strimzi.io/events --type=merge -p '"spec": {"kafka": {"template": {"statefulset": {"metadata": {"annotations": {"kappnav.status.flyover.nls": '"$current"'}}}}}}'
        else echo 'The key is gone. Try again when it is back.' >&2; fi
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["kappnav.status.flyover.nls"]
        #     objects: { kinds: [StatefulSet.apps] }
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
        # Declare the key and its value at spec.kafka.template.statefulset.metadata.annotations of the Kafka resource; Strimzi then resets any other value.
        current=$(kubectl get -n kappnav-outside StatefulSet.apps/events-kafka -o 'go-template={{range $k, $v := .metadata.annotations}}{{if eq $k "kappnav.status.value"}}{{printf "%q" $v}}{{end}}{{end}}')
        if [ -n "$current" ]; then
          kubectl patch -n kappnav-outside kafkas.kafka.strimzi.io/events --type=merge -p '"spec": {"kafka": {"template": {"statefulset": {"metadata": {"annotations": {"kappnav.status.value": '"$current"'}}}}}}'
        else echo 'The key is gone. Try again when it is back.' >&2; fi
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["kappnav.status.value"]
        #     objects: { kinds: [StatefulSet.apps] }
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
      reason: Rule "kappnav" matches, and its "outside" does not exclude the object.
      rule: kappnav
      reaction: Strimzi takes the key out again.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Declare the key and its value at spec.kafka.template.statefulset.metadata.annotations of the Kafka resource; Strimzi then resets any other value.
        current=$(kubectl get -n kappnav-outside StatefulSet.apps/events-kafka -o 'go-template={{range $k, $v := .metadata.annotations}}{{if eq $k "kappnav.status.flyover"}}{{printf "%q" $v}}{{end}}{{end}}')
        if [ -n "$current" ]; then
          kubectl patch -n kappnav-outside kafkas.kafka.strimzi.io/events --type=merge -p '"spec": {"kafka": {"template": {"statefulset": {"metadata": {"annotations": {"kappnav.status.flyover": '"$current"'}}}}}}'
        else echo 'The key is gone. Try again when it is back.' >&2; fi
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["kappnav.status.flyover"]
        #     objects: { kinds: [StatefulSet.apps] }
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
      reason: Rule "kappnav" matches, and its "outside" does not exclude the object.
      rule: kappnav
      reaction: Strimzi takes the key out again.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Declare the key and its value at spec.kafka.template.statefulset.metadata.annotations of the Kafka resource; Strimzi then resets any other value.
        current=$(kubectl get -n kappnav-outside StatefulSet.apps/events-kafka -o 'go-template={{range $k, $v := .metadata.annotations}}{{if eq $k "kappnav.status.flyover.nls"}}{{printf "%q" $v}}{{end}}{{end}}')
        if [ -n "$current" ]; then
          kubectl patch -n kappnav-outside kafkas.kafka.strimzi.io/events --type=merge -p '"spec": {"kafka": {"template": {"statefulset": {"metadata": {"annotations": {"kappnav.status.flyover.nls": '"$current"'}}}}}}'
        else echo 'The key is gone. Try again when it is back.' >&2; fi
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["kappnav.status.flyover.nls"]
        #     objects: { kinds: [StatefulSet.apps] }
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
      reason: Rule "kappnav" matches, and its "outside" does not exclude the object.
      rule: kappnav
      reaction: Strimzi takes the key out again.
      remedy: |-
        # Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the guard's configuration.
        # Declare the key and its value at spec.kafka.template.statefulset.metadata.annotations of the Kafka resource; Strimzi then resets any other value.
        current=$(kubectl get -n kappnav-outside StatefulSet.apps/events-kafka -o 'go-template={{range $k, $v := .metadata.annotations}}{{if eq $k "kappnav.status.value"}}{{printf "%q" $v}}{{end}}{{end}}')
        if [ -n "$current" ]; then
          kubectl patch -n kappnav-outside kafkas.kafka.strimzi.io/events --type=merge -p '"spec": {"kafka": {"template": {"statefulset": {"metadata": {"annotations": {"kappnav.status.value": '"$current"'}}}}}}'
        else echo 'The key is gone. Try again when it is back.' >&2; fi
        # Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook is a race with the owner.
        # rules:
        #   - keys: ["kappnav.status.value"]
        #     objects: { kinds: [StatefulSet.apps] }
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
