name: argocd-operator
owns:
  references: [ArgoCD.argoproj.io]
# From 0.15 it keeps keys that contain `kubernetes.io`, `k8s.io` or `openshift.io`.
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
exceptions:
  - keys: ['*{kubernetes,k8s,openshift}.io*']
    reaction: keeps
