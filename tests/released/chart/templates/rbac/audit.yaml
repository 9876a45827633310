{{- define "driftwarden.auditRules" -}}
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
# The mode label. A Role reaches only the namespace that it is in.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [driftwarden.io]
  resources: [baselines, drifts]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}
{{- $rules := include "driftwarden.auditRules" . | fromYamlArray }}
{{- include "driftwarden.grant" (dict "root" . "feature" "audit" "rules" $rules "namespaces" .Values.watch.namespaces) }}
