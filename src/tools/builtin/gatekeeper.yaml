name: Gatekeeper
writes:
  - keys: ['gatekeeper.sh/{mutation-id,mutations}']
    returns: on each write
    changes: true
    persistent: true
optOut: >-
  Run Gatekeeper without --mutation-annotations, or list the namespace under excludedNamespaces for the
  process mutation-webhook in Gatekeeper's Config.
