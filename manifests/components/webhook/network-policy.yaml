# Lets reviews in where the namespace denies by default.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: annotation-guard-webhook
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: annotation-guard
  policyTypes: [Ingress]
  ingress:
    # No selector can name the API server. Where its addresses are known, add them under "from".
    - ports:
        - { port: webhook, protocol: TCP }
    # Any policy isolates the pods that it selects, and this one must not cut off Prometheus.
    - from:
        - namespaceSelector: {}
      ports:
        - { port: http, protocol: TCP }
