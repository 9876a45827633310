{{- if .Values.intent.helm }}
{{- include "driftwarden.grantOne" (dict "root" . "feature" "helm-releases"
  "group" "" "resource" "secrets" "verbs" (list "list" "watch")) }}
{{- end }}
