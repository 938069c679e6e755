scan:
  exit: 0
  risks: []
  unknown: []
  findings:
    - kind: StatefulSet
      namespace: queues
      name: jobs-server
      key: rabbitmq.com/createdAt
      location: metadata
      writers:
        - manager
      tool: the RabbitMQ operator
      time: 2026-12-26T08:43:31Z
      owner: rabbitmq
      verdict: protected
      action: none
      reason: It belongs to the RabbitMQ operator, and no setting removes it.
    - kind: StatefulSet
      namespace: queues
      name: jobs-server
      key: backup.velero.io/backup-volumes
      location: template
      writers:
        - kubectl-patch
      tool: kubectl
      time: 2026-12-26T08:43:32Z
      owner: rabbitmq
      verdict: load-bearing
      action: none
      reason: It belongs to Velero. Without it, backups change.
      reaction: The RabbitMQ operator keeps the key.
    - kind: StatefulSet
      namespace: queues
      name: jobs-server
      key: traffic.sidecar.istio.io/excludeInboundPorts
      location: template
      writers:
        - kubectl-patch
      tool: kubectl
      time: 2026-12-26T08:43:32Z
      owner: rabbitmq
      verdict: load-bearing
      action: none
      reason: It belongs to Istio. Without it, the proxy is added or lost, or excluded ports are captured.
      reaction: The RabbitMQ operator keeps the key.
  notes: []
