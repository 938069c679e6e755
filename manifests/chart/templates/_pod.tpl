{{- define "guard.image" -}}
{{- with .Values.image }}
{{- if regexMatch "[:@][^/]*$" .repository }}
  {{- fail (printf "image.repository %q holds a tag or a digest. Move that to image.tag or image.digest." .repository) }}
{{- end }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Five eighths of the memory limit. The rest is for Node itself, its young generation and its buffers. */}}
{{- define "guard.nodeOptions" -}}
{{- with dig "limits" "memory" "" (.Values.resources | default dict) }}
  {{- $quantity := kindIs "string" . | ternary . (int64 . | toString) }}
  {{- $number := regexFind "^[0-9.]+" $quantity }}
  {{- $bytesIn := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 }}
  {{- $mebibytes := divf (mulf $number (get $bytesIn (trimPrefix $number $quantity))) 1048576 | int }}
  {{- if lt $mebibytes 128 }}
    {{- fail (printf "resources.limits.memory is %s, and the guard needs at least 128Mi. Write it with k, M, G, Ki, Mi or Gi." $quantity) }}
  {{- end -}}
  --max-old-space-size={{ div (mul $mebibytes 5) 8 }}
{{- end }}
{{- end }}

{{/* A guard stops at start-up if a variable that a receiver names is not set. */}}
{{- define "guard.checkReceivers" -}}
{{- $given := list }}
{{- range .Values.extraEnv }}{{ $given = append $given .name }}{{ end }}
{{- range (include "guard.config" . | fromJson).alerts }}
  {{- range list .urlEnv .secretEnv .tokenEnv .basicAuthEnv | compact }}
    {{- if not (or $.Values.receiverSecret (has . $given)) }}
      {{- fail (printf "config.alerts names the variable %s. Set receiverSecret to a Secret with that key, or add it to extraEnv." .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
