name: CloudWatch
managers: [manager]
writes:
  - keys: ['cloudwatch.aws.amazon.com/{auto-annotate-*,restartedAt}']
    companions: [instrumentation.opentelemetry.io/inject-*]
    returns: on each write
    persistent: true
optOut: >-
  In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or
  set monitorAllServices: false. That ends its automatic instrumentation.
catalogue:
  - class: load-bearing
    keys: [cloudwatch.aws.amazon.com/restartedAt]
    removal: a restart is cancelled or doubled
  - class: load-bearing
    keys: [cloudwatch.aws.amazon.com/*]
    removal: telemetry stops, or an opt-out is lost
