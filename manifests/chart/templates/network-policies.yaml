{{- /* The API server drops an empty list, which would show as drift, and an empty "from" admits everyone. */}}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "guard.metadata" (list $ "annotation-guard") }}
spec:
  podSelector:
    matchLabels:
      {{- include "guard.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .metricsFrom }}
  ingress:
    - from:
        {{- toYaml . | nindent 8 }}
      ports:
        - { port: http, protocol: TCP }
  {{- end }}
  {{- with .egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
{{- if .Values.webhook.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "guard.metadata" (list . "annotation-guard-webhook") }}
spec:
  podSelector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - { port: webhook, protocol: TCP }
      {{- with .Values.webhook.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if not .Values.networkPolicy.enabled }}
    # Any policy isolates the pods that it selects, and this one must not cut off Prometheus.
    - from:
        - namespaceSelector: {}
      ports:
        - { port: http, protocol: TCP }
    {{- end }}
{{- end }}
