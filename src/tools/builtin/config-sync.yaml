name: Config Sync
role: deployer
managers: [configsync.gke.io]
catalogue:
  - class: protected
    keys: ['{configmanagement,configsync}.gke.io/*']
    removal: the object is no longer managed
