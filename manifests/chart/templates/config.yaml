{{- $text := .Values.config | default dict }}
{{- $fromFile := kindIs "string" $text }}
{{- if not $fromFile }}
  {{- include "guard.checkNotErased" . }}
  {{- $text = deepCopy $text }}
  {{- $_ := set $text "version" ($text.version | default 1) }}
  {{- $text = toYaml $text | printf "%s\n" }}
  {{- /* A file that has lost its content must reach the guard as an empty one. */}}
  {{- if kindIs "string" .Values.config }}{{ $text = "" }}{{ end }}
{{- end }}
{{- $annotations := dict }}
{{- if and $fromFile (include "guard.looksInline" $text) }}
  {{- $_ := set $annotations "annotation-guard/config-source" "file" }}
{{- end }}
{{- /* Tells the pods of the last release which of their namespaces this configuration is not for. */}}
{{- with include "guard.namespacesFlag" . }}
  {{- $_ := set $annotations "annotation-guard/namespaces" . }}
{{- end }}
# No checksum on the pod: the guard reloads an edit without a restart.
apiVersion: v1
kind: ConfigMap
{{ include "guard.metadata" (list . "annotation-guard") }}
{{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
{{- end }}
data:
  {{- dict "config.yaml" $text | toYaml | nindent 2 }}
