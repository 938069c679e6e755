name: Flux's helm-controller
role: deployer
hook: flux-helm
priority: 2
owns:
  labels: [helm.toolkit.fluxcd.io/name]
  managers: [helm-controller]
reactions:
  default: { annotations: keeps, template.annotations: keeps }
