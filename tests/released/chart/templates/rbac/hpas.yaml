{{- if .Values.watch.hpas }}
{{- include "driftwarden.grantOne" (dict "root" . "feature" "hpas"
  "group" "autoscaling" "resource" "horizontalpodautoscalers" "verbs" (list "list" "watch")) }}
{{- end }}
