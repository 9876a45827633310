{{- $rules := list }}
{{- range include "driftwarden.watchedRows" . | fromJsonArray }}
  {{- $rules = append $rules (dict "apiGroups" (list (.group | default "")) "resources" (list .resource) "verbs" (list "list" "watch")) }}
  {{- /* An HPA decides whether a change of replicas is drift. */}}
  {{- if .scale }}
    {{- $rules = append $rules (dict "apiGroups" (list "autoscaling") "resources" (list "horizontalpodautoscalers") "verbs" (list "list" "watch")) }}
  {{- end }}
{{- end }}
{{- if $rules }}
{{- include "driftwarden.grant" (dict "root" . "feature" "kinds" "rules" (uniq $rules) "namespaces" .Values.watch.namespaces) }}
{{- end }}
