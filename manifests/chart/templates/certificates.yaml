{{- if and .Values.webhook.enabled .Values.webhook.certManager.enabled }}
{{- $issuer := .Values.webhook.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" "annotation-guard-ca" }}
# A long-lived CA signs the certificate, so that the caBundle stays the same while a renewal reaches the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "guard.metadata" (list . "annotation-guard-self-signed") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "guard.metadata" (list . "annotation-guard-ca") }}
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
{{ include "guard.metadata" (list . "annotation-guard-ca") }}
spec:
  ca:
    secretName: annotation-guard-ca
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "guard.metadata" (list . "annotation-guard-tls") }}
spec:
  secretName: annotation-guard-tls
  dnsNames:
    - annotation-guard-webhook.{{ .Release.Namespace }}.svc
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}
