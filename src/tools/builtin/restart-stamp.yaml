name: a restart stamp
catalogue:
  - class: load-bearing
    keys: ['*/restartedAt', cattle.io/timestamp]
    removal: a restart is cancelled or doubled
