name: Dynatrace
writes:
  - keys:
      [
        '{dynakube,oneagent,metadata-enrichment}.dynatrace.com/{injected,reason}',
        dynakube.internal.dynatrace.com/instance,
      ]
    needed: true
    returns: on each new pod
optOut: >-
  Declare dynatrace.com/inject: "false" for the pod template, or narrow the DynaKube's namespaceSelector.
catalogue:
  - class: load-bearing
    domains: [dynatrace.com]
    removal: telemetry stops, or an opt-out is lost
