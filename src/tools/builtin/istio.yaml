name: Istio
writes:
  - keys: [sidecar.istio.io/status, ambient.istio.io/redirection]
    needed: true
    returns: on each new pod
optOut: >-
  To take the pods out of the mesh, declare the label sidecar.istio.io/inject: "false" for the pod template;
  in ambient mode, istio.io/dataplane-mode: none.
catalogue:
  - class: load-bearing
    domains: [istio.io]
    removal: the proxy is added or lost, or excluded ports are captured
