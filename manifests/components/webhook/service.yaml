apiVersion: v1
kind: Service
metadata:
  name: annotation-guard-webhook
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  selector:
    app.kubernetes.io/name: annotation-guard
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
      protocol: TCP
