apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: annotation-guard
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  # The rules and the dashboard expect job="annotation-guard".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: annotation-guard
      app.kubernetes.io/component: metrics
  endpoints:
    - port: http
      path: /metrics
      interval: 30s
