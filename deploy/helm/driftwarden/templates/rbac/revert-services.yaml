{{- if include "driftwarden.reverts" (dict "root" . "resource" "services") }}
{{- include "driftwarden.grantOne" (dict "root" . "feature" "revert-services" "namespaces" .Values.revert.namespaces
  "group" "" "resource" "services" "verbs" (list "get" "patch" "create")) }}
{{- end }}
