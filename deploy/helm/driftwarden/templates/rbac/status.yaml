{{- define "driftwarden.statusRules" -}}
# A server-side apply names its object even when it creates it.
- apiGroups: [driftwarden.io]
  resources: [daemons]
  resourceNames: [{{ printf "%s.%s" .Release.Namespace (include "driftwarden.fullname" .) | quote }}]
  verbs: [create, patch]
{{- end }}
{{- if and .Values.rbac.create (include "driftwarden.publishesStatus" .) }}
{{- include "driftwarden.grant" (dict "root" . "feature" "status" "rules" (include "driftwarden.statusRules" . | fromYamlArray)) }}
{{- with .Values.rbac.statusReaders }}
{{- $name := printf "%s:%s:status-readers" $.Release.Namespace (include "driftwarden.fullname" $) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "driftwarden.labels" $ | nindent 4 }}
rules:
  - apiGroups: [driftwarden.io]
    resources: [daemons]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "driftwarden.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name | quote }}
subjects:
  {{- range . }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ . | quote }}}
  {{- end }}
{{- end }}
{{- end }}
