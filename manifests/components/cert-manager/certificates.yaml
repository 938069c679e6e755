# A long-lived CA signs the certificate, so that the caBundle stays the same while a renewal reaches the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: annotation-guard-self-signed
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: annotation-guard-ca
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  isCA: true
  commonName: annotation-guard-ca
  secretName: annotation-guard-ca
  duration: 87600h0m0s
  issuerRef:
    kind: Issuer
    name: annotation-guard-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: annotation-guard-ca
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  ca:
    secretName: annotation-guard-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: annotation-guard-tls
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  secretName: annotation-guard-tls
  dnsNames:
    - annotation-guard-webhook.NAMESPACE.svc
  issuerRef:
    kind: Issuer
    name: annotation-guard-ca
