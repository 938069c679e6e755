name: Flux
role: deployer
managers: [kustomize-controller, helm-controller, flux-client-side-apply]
interactive: [flux-client-side-apply]
catalogue:
  - class: protected
    keys: ['{kustomize,helm}.toolkit.fluxcd.io/*', reconcile.fluxcd.io/*]
    removal: pruning and reconciling change
