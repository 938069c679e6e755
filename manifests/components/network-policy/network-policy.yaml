apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: annotation-guard
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: annotation-guard
  policyTypes: [Ingress, Egress]
  ingress:
    # The kubelet's probes come from the pod's own node, which no policy shuts out.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - { port: http, protocol: TCP }
  egress:
    # DNS. OpenShift's pods answer on 5353.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
        - { port: 5353, protocol: UDP }
        - { port: 5353, protocol: TCP }
    # The API server, receivers behind HTTPS, and Alertmanager. No selector can name the API server.
    - ports:
        - { port: 443, protocol: TCP }
        - { port: 6443, protocol: TCP }
        - { port: 8443, protocol: TCP }
        - { port: 9093, protocol: TCP }
