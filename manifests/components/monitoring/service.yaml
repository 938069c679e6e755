apiVersion: v1
kind: Service
metadata:
  name: annotation-guard-metrics
  labels:
    app.kubernetes.io/name: annotation-guard
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # A blind guard is not ready, and that is when its metrics matter most.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: annotation-guard
  ports:
    - name: http
      port: 8080
      targetPort: http
