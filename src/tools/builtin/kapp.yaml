name: kapp
role: deployer
hook: kapp
priority: 1
owns:
  labels: [kapp.k14s.io/app]
managers: [kapp]
reactions:
  default: { annotations: strips, template.annotations: restarts }
catalogue:
  - class: protected
    keys: [kapp.k14s.io/*]
    removal: the next deploy cannot tell what changed
manifestCopies: [kapp.k14s.io/original]
