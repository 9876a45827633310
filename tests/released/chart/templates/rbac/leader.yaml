{{- define "driftwarden.leaderRules" -}}
# A create cannot be limited by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "driftwarden.fullname" . }}]
  verbs: [get, update]
{{- end }}
{{- $rules := include "driftwarden.leaderRules" . | fromYamlArray }}
{{- include "driftwarden.grant" (dict "root" . "feature" "leader" "rules" $rules "namespaces" (list .Release.Namespace)) }}
