{{/* Names are fixed: the guard knows its account, its state and its Lease by name. */}}
{{- define "guard.selector" -}}
app.kubernetes.io/name: annotation-guard
{{- end }}

{{- define "guard.labels" -}}
{{ include "guard.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes (list ROOT NAME), and optionally more labels. */}}
{{- define "guard.metadata" -}}
{{- $root := index . 0 -}}
{{- $labels := include "guard.labels" $root | fromYaml -}}
{{- range slice . 2 }}{{ $labels = merge $labels (. | default dict) }}{{ end -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
{{- end }}
