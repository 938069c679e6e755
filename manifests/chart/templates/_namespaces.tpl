{{/* namespaceSelector as kubectl would take it. Empty if it has no requirement. */}}
{{- define "guard.selectorText" -}}
{{- $selector := .Values.namespaceSelector | default dict }}
{{- $clauses := list }}
{{- range $key, $value := $selector.matchLabels }}
  {{- $clauses = append $clauses (printf "%s=%s" $key $value) }}
{{- end }}
{{- range $selector.matchExpressions }}
  {{- $values := join "," .values }}
  {{- $forms := dict "In" (printf "%s in (%s)" .key $values) "NotIn" (printf "%s notin (%s)" .key $values) "Exists" .key "DoesNotExist" (printf "!%s" .key) }}
  {{- $clauses = append $clauses (get $forms .operator) }}
{{- end }}
{{- join "," $clauses }}
{{- end }}

{{/* The flag that makes the guard serve many namespaces. Empty if it serves its own. */}}
{{- define "guard.namespacesFlag" -}}
{{- $selector := include "guard.selectorText" . }}
{{- if and .Values.namespaces $selector }}
  {{- fail "set either namespaces or namespaceSelector." }}
{{- else if and .Values.tenant (or .Values.namespaces $selector) }}
  {{- fail "a tenant cannot grant rights in other namespaces. Turn off tenant, or set neither namespaces nor namespaceSelector." }}
{{- else if and .Values.rbac.bindClusterWide (not $selector) }}
  {{- fail "rbac.bindClusterWide needs namespaceSelector. A list of namespaces gets a Role in each." }}
{{- else if $selector }}
  {{- printf "--namespace-selector=%s" $selector }}
{{- else if .Values.namespaces }}
  {{- printf "--namespaces=%s" (uniq .Values.namespaces | join ",") }}
{{- end }}
{{- end }}

{{/*
The listed namespaces that have been deleted, joined by commas. A Role there would fail the upgrade.
Without a cluster, as under "helm template", not even the release's own is found, and none counts as deleted.
*/}}
{{- define "guard.goneNamespaces" -}}
{{- $gone := list }}
{{- if and .Release.IsUpgrade .Values.rbac.create .Values.namespaces }}
  {{- if lookup "v1" "Namespace" "" .Release.Namespace }}
    {{- range uniq .Values.namespaces }}
      {{- $namespace := lookup "v1" "Namespace" "" . }}
      {{- if or (not $namespace) (dig "metadata" "deletionTimestamp" "" $namespace) }}{{ $gone = append $gone . }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- join "," $gone }}
{{- end }}
