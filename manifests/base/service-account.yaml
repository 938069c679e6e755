apiVersion: v1
kind: ServiceAccount
metadata:
  name: annotation-guard
  labels:
    app.kubernetes.io/name: annotation-guard
