name: Flux's kustomize-controller
role: deployer
hook: flux-kustomize
priority: 2
owns:
  labels: [kustomize.toolkit.fluxcd.io/name]
  managers: [kustomize-controller]
runWith: 1.9.4
# It strips what a `kubectl*` manager wrote, which rolls the pods if that is in the template.
reactions:
  default: { annotations: keeps, template.annotations: keeps }
