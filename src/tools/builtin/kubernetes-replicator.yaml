name: kubernetes-replicator
writes:
  - keys: ['replicator.v1.mittwald.de/replicated-{at,from-version,keys}']
    needed: true
    returns: at the next sync
    changes: true
    persistent: true
optOut: >-
  If the copy need not follow its source, take replicator.v1.mittwald.de/replicate-from off it, or narrow
  the source's replicate-to.
catalogue:
  - class: load-bearing
    keys: [replicator.v1.mittwald.de/*]
    removal: copies stop following their source
