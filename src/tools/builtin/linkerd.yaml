name: Linkerd
writes:
  - keys: ['linkerd.io/{created-by,proxy-version,trust-root-sha256,control-plane-ns}']
    needed: true
    returns: on each new pod
optOut: 'To take the pods out of the mesh, declare linkerd.io/inject: disabled for the pod template.'
catalogue:
  - class: load-bearing
    domains: [linkerd.io]
    removal: the proxy is added or lost
