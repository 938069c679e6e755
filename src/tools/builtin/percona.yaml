name: Percona
catalogue:
  - class: protected
    keys: [percona.com/*]
    removal: the operator updates the object
