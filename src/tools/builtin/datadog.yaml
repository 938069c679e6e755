name: Datadog
writes:
  - keys: [internal.apm.datadoghq.com/*]
    needed: true
    returns: on each new pod
optOut: 'Declare the label admission.datadoghq.com/enabled: "false" for the pod template.'
catalogue:
  - class: load-bearing
    domains: [datadoghq.com]
    removal: checks and log collection stop
