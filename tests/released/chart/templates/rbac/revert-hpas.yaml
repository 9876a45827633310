{{- if and .Values.revert.enabled .Values.watch.hpas }}
{{- include "driftwarden.grantOne" (dict "root" . "feature" "revert-hpas" "namespaces" .Values.revert.namespaces
  "group" "autoscaling" "resource" "horizontalpodautoscalers" "verbs" (list "get" "patch" "create")) }}
{{- end }}
