version: 1
kinds: [StatefulSet, ConfigMap]
alerts:
  - { type: slack, urlEnv: SLACK_WEBHOOK_URL }
