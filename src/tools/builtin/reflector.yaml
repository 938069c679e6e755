name: Reflector
writes:
  - keys: ['reflector.v1.k8s.emberstack.com/{reflected-version,reflected-at,auto-reflects}']
    needed: true
    returns: at the next sync
    changes: true
    persistent: true
optOut: >-
  If the copy need not follow its source, take reflector.v1.k8s.emberstack.com/reflects off it, or narrow
  the source's reflection-auto-namespaces.
catalogue:
  - class: load-bearing
    keys: [reflector.v1.k8s.emberstack.com/*]
    removal: copies stop following their source
