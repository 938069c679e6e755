apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: annotation-guard
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: annotation-guard
