name: annotation-guard
managers: [annotation-guard]
catalogue:
  - class: protected
    keys: [annotation-guard/*]
    removal: owners stop ignoring the listed keys
