name: OpenTelemetry
writes:
  - keys: [sidecar.opentelemetry.io/injected]
    needed: true
    returns: on each new pod
optOut: 'Declare sidecar.opentelemetry.io/inject: "false" for the pod template.'
catalogue:
  - class: load-bearing
    keys: ['{instrumentation,sidecar}.opentelemetry.io/*']
    removal: telemetry stops, or an opt-out is lost
