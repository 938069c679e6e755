apiVersion: v1
kind: ServiceAccount
{{ include "guard.metadata" (list . "annotation-guard") }}
