# "npm run generate" writes docs/reference/chart-values.md from the comment above each value.

image:
  repository: annotation-guard
  # Empty: the chart's appVersion. A digest takes the place of the tag.
  tag: ''
  digest: ''
  pullPolicy: ''
imagePullSecrets: []

# The guard's configuration, inline or by --set-file. Empty: the built-in default.
config: {}

# The namespaces to guard. Empty: the release's own.
namespaces: []
# Selects them by matchLabels or matchExpressions instead.
namespaceSelector: {}

# An existing Secret. Each key becomes an environment variable, for urlEnv and the like in config.alerts.
receiverSecret: ''

# Leaves out the Roles that a namespace's admin cannot grant: Applications, Strimzi's and Zalando's.
tenant: false

rbac:
  # If false, the chart makes no Role. Apply what "annotation-guard rbac" prints instead.
  create: true
  # With namespaceSelector: grant the guard's rights in every namespace, selected or not.
  bindClusterWide: false

# More than one adds leader election and a PodDisruptionBudget.
replicas: 1

webhook:
  # Serves and registers the admission webhook.
  enabled: false
  # The longest that a frozen guard delays a write.
  timeoutSeconds: 3
  certManager:
    # cert-manager issues the certificate.
    enabled: false
    # Your issuer, which must fill ca.crt. Empty: a CA of the release's own.
    issuerRef: {}
  # Without cert-manager: your TLS Secret for annotation-guard-webhook.NAMESPACE.svc.
  existingSecret: ''
  # Its CA, in PEM.
  caBundle: ''
  # A Secret whose ca.crt signed the API server's client certificate. Other clients are then refused.
  clientCaSecret: ''
  # NetworkPolicy peers that may reach the webhook. Empty: all, since no selector can name the API server.
  from: []

monitoring:
  # Needs the Prometheus Operator's CRDs.
  serviceMonitor: false
  # A PrometheusRule. It covers every namespace, so turn it on in one release only.
  rules: false
  # Where your copy of docs/runbooks.md is. Each rule gets it as runbook_url, with its own anchor.
  runbookUrl: ''
  # A ConfigMap for Grafana's sidecar. One is enough, too.
  dashboard: false
  # For a Prometheus that selects by label.
  labels: {}

networkPolicy:
  # Limits the pods' traffic to the next two.
  enabled: false
  # Who may read the metrics: by default, the namespace "monitoring". Empty: nobody.
  metricsFrom:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # Add the port of an API server or a receiver that is not on 443, 6443, 8443 or 9093.
  egress:
    # DNS. OpenShift's pods answer on 5353.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
        - { port: 5353, protocol: UDP }
        - { port: 5353, protocol: TCP }
    # The API server, receivers behind HTTPS, and Alertmanager.
    - ports:
        - { port: 443, protocol: TCP }
        - { port: 6443, protocol: TCP }
        - { port: 8443, protocol: TCP }
        - { port: 9093, protocol: TCP }

# Node's heap limit becomes five eighths of the memory limit, unless extraEnv sets NODE_OPTIONS.
resources:
  requests:
    cpu: 25m
    memory: 128Mi
  limits:
    memory: 256Mi

extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
# No runAsUser: the image names a user by number, and OpenShift assigns its own. The group is 65532 unless this has runAsGroup.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
priorityClassName: ''
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
