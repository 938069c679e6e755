name: 1Password
managers: [manager]
writes:
  - keys: [operator.1password.io/last-restarted]
    stamp: true
    returns: when the item changes
optOut: >-
  Set operator.1password.io/auto-restart: "false" on the Secret, the Deployment or the namespace. The first
  of those that has the key decides.
catalogue:
  - class: load-bearing
    keys: [operator.1password.io/*]
    removal: secrets stop syncing
