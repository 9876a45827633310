{{- if .Values.revert.enabled }}
{{- include "driftwarden.grantOne" (dict "root" . "feature" "revert-services" "namespaces" .Values.revert.namespaces
  "group" "" "resource" "services" "verbs" (list "get" "patch" "create")) }}
{{- end }}
