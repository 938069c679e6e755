name: Kubernetes
catalogue:
  - class: protected
    keys: [deprecated.daemonset.template.generation]
    domains: [kubernetes.io, k8s.io]
    removal: apply, rollouts, volumes or load balancers break
