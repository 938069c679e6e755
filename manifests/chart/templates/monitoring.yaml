{{- with .Values.monitoring }}
{{- if .serviceMonitor }}
apiVersion: v1
kind: Service
{{ include "guard.metadata" (list $ "annotation-guard-metrics" (dict "app.kubernetes.io/component" "metrics")) }}
spec:
  clusterIP: None
  # A blind guard is not ready, and that is when its metrics matter most.
  publishNotReadyAddresses: true
  selector:
    {{- include "guard.selector" $ | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "guard.metadata" (list $ "annotation-guard" .labels) }}
spec:
  # The rules and the dashboard expect job="annotation-guard".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "guard.selector" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: http
      path: /metrics
      interval: 30s
      {{- if include "guard.namespacesFlag" $ }}
      # The series name the guarded namespace, which the pod's own must not replace.
      honorLabels: true
      {{- end }}
{{- end }}
{{- if .rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "guard.metadata" (list $ "annotation-guard" .labels) }}
spec:
  {{- $spec := ($.Files.Get "files/prometheusrule.yaml" | fromYaml).spec }}
  {{- with $url := .runbookUrl }}
    {{- range $spec.groups }}
      {{- range .rules }}{{ $_ := set .annotations "runbook_url" (printf "%s#%s" $url (lower .alert)) }}{{ end }}
    {{- end }}
  {{- end }}
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "guard.metadata" (list $ "annotation-guard-dashboard" .labels (dict "grafana_dashboard" "1")) }}
data:
  {{- dict "annotation-guard.json" ($.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
{{- end }}
