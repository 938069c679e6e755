name: Argo
catalogue:
  - class: protected
    keys: [rollout.argoproj.io/*]
    removal: a rollout loops
  - class: load-bearing
    keys: [scale-down-deadline]
    domains: [argoproj.io]
    removal: a Rollout loses its Services, or old ReplicaSets linger
