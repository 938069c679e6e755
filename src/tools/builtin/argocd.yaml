name: Argo CD
role: deployer
hook: argocd
priority: 3
# The tracking label alone is weak evidence: charts and operators set it too.
owns:
  annotations: [argocd.argoproj.io/tracking-id]
  managers: [argocd-controller, argocd-application-controller]
managers: [argocd, argocd-*]
interactive: [argocd-server]
# A tracking id counts only if it names this object. A sync with `Replace=true` drops added keys.
reactions:
  default: { annotations: keeps, template.annotations: keeps }
catalogue:
  - class: protected
    keys: [argocd.argoproj.io/*]
    removal: the object is no longer tracked
