{{- if and .Values.rbac.create .Values.rbac.clusterRoles .Values.rbac.aggregateToView }}
{{- /* Read-only on purpose: whoever can write a Baseline decides what driftwarden reverts to. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:%s:view" .Release.Namespace (include "driftwarden.fullname" .) | quote }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [driftwarden.io]
    resources: [baselines, drifts]
    verbs: [get, list, watch]
{{- end }}
