{{- /* The same Roles as src/commands/common/roles.ts gives. A test compares them. A rule is (GROUP RESOURCE VERBS [NAME...]). */}}
{{- $config := include "guard.config" . | fromJson }}
{{- $home := .Release.Namespace }}
{{- $many := include "guard.namespacesFlag" . }}
{{- $tag := $config.tag | default dict }}
{{- $read := list "get" "list" "watch" }}
{{- $write := eq (include "guard.choice" $config.mode) "audit" | ternary (list) (list "patch") }}
{{- $getAndWrite := prepend $write "get" }}

{{- $guarding := list }}
{{- range include "guard.kinds" . | fromJsonArray }}
  {{- $guarding = append $guarding (list .group .plural (concat $read $write)) }}
{{- end }}
{{- $guarding = append $guarding (list "" "configmaps" (concat $read (list "create" "patch")) "annotation-guard-state") }}
{{- $pages := list "" "configmaps" (list "get" "create" "patch") }}
{{- range untilStep 1 33 1 }}
  {{- $pages = append $pages (printf "annotation-guard-journal-%d" .) }}
{{- end }}
{{- $guarding = append $guarding $pages }}
{{- $guarding = append $guarding (list "" "configmaps" $read "annotation-guard-control") }}
{{- if has (include "guard.choice" $config.teamAllowlists) (list "true" "yes") }}
  {{- $guarding = append $guarding (list "" "configmaps" $read "annotation-guard-allow") }}
{{- end }}
{{- $guarding = append $guarding (list "" "events" (list "create" "patch")) }}
{{- $configuration := list "" "configmaps" $read "annotation-guard" }}
{{- $lease := list "coordination.k8s.io" "leases" (concat $read (list "create" "update")) "annotation-guard" }}
{{- $applications := include "guard.needsApplications" . | empty | ternary (list) (list (list "app.k8s.io" "applications" $read)) }}
{{- $kafkas := hasKey $tag "strimzi" | ternary (list (list "kafka.strimzi.io" "kafkas" $getAndWrite)) (list) }}

{{- $roles := list (dict "name" "annotation-guard" "namespace" $home "rules" (concat (empty $many | ternary $guarding (list)) (list $configuration $lease))) }}
{{- if $many }}
  {{- $each := dict "name" (printf "annotation-guard-from-%s" $home) "rules" (concat $guarding (list $configuration (list "apps" "deployments" (list "get") "annotation-guard") (list "coordination.k8s.io" "leases" (list "get") "annotation-guard")) $applications $kafkas) }}
  {{- range .Values.namespaces | default list | uniq }}
    {{- $roles = append $roles (merge (dict "namespace" .) $each) }}
  {{- else }}
    {{- $roles = append $roles (merge (dict "unbound" (not $.Values.rbac.bindClusterWide)) $each) }}
    {{- $roles = append $roles (dict "name" (printf "annotation-guard-namespaces-%s" $home) "rules" (list (list "" "namespaces" (list "list" "watch")))) }}
  {{- end }}
{{- else if not .Values.tenant }}
  {{- $roles = append $roles (dict "name" "annotation-guard-applications" "namespace" $home "rules" $applications) }}
  {{- $roles = append $roles (dict "name" "annotation-guard-strimzi" "namespace" $home "rules" $kafkas) }}
{{- end }}

{{- if not .Values.tenant }}
  {{- range $config.applicationNamespaces | default list | toStrings | uniq }}
    {{- if or $many (ne . $home) }}
      {{- $roles = append $roles (dict "name" (printf "annotation-guard-applications-%s" $home) "namespace" . "rules" $applications) }}
    {{- end }}
  {{- end }}
  {{- with $tag.zalando }}
    {{- $target := eq (include "guard.choice" .kind) "configmap" | ternary (list "" "configmaps") (list "acid.zalan.do" "operatorconfigurations") }}
    {{- $rules := list (concat $target (list $getAndWrite .name)) (list "" "pods" (list "list")) }}
    {{- $roles = append $roles (dict "name" (printf "annotation-guard-zalando-%s" $home) "namespace" .namespace "rules" $rules) }}
  {{- end }}
{{- end }}

{{- $gone := include "guard.goneNamespaces" . | splitList "," | compact }}
{{- range $roles }}
{{- if and $.Values.rbac.create .rules (not (has .namespace $gone)) }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := merge (pick . "name" "namespace") (dict "labels" (include "guard.labels" $ | fromYaml)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range .rules }}
  - apiGroups: [{{ index . 0 | quote }}]
    resources: [{{ index . 1 | quote }}]
    {{- with slice . 3 }}
    resourceNames: {{ toJson . }}
    {{- end }}
    verbs: {{ index . 2 | toJson }}
  {{- end }}
{{- if not .unbound }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: annotation-guard
    namespace: {{ quote $home }}
{{- end }}
{{- end }}
{{- end }}
