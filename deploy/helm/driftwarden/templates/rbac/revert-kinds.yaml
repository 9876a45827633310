{{- if .Values.revert.enabled }}
{{- $namespaces := .Values.revert.namespaces | default .Values.watch.namespaces }}
{{- $watched := list }}
{{- range include "driftwarden.watchedRows" . | fromJsonArray }}{{ $watched = append $watched (list .group .resource) }}{{ end }}
{{- $neverRecreated := list "customresourcedefinitions" "jobs" "namespaces" "persistentvolumeclaims" "persistentvolumes" "pods" }}
{{- $rules := list }}
{{- $names := .Values.revert.kinds | default list }}
{{- if has "@all" $names }}{{ $names = concat $names (.Values.watch.kinds | default list) }}{{ end }}
{{- range include "driftwarden.kindRows" (dict "root" . "names" $names "cluster" (empty $namespaces)) | fromJsonArray }}
  {{- /* A `*` would also grant subresources, and kinds that are never audited. */}}
  {{- $isWatched := or (has (list .group .resource) $watched) (has (list .group "*") $watched) }}
  {{- if and $isWatched (ne .resource "*") (not (has .kind (list "Service" "HorizontalPodAutoscaler" "Secret"))) }}
    {{- $verbs := ternary (list "get" "patch") (list "get" "patch" "create") (has .resource $neverRecreated) }}
    {{- /* RBAC lets nobody write a right that they lack, without these two verbs. */}}
    {{- if has .kind (list "Role" "ClusterRole") }}{{ $verbs = append $verbs "escalate" }}{{ end }}
    {{- if has .kind (list "RoleBinding" "ClusterRoleBinding") }}
      {{- $rules = append $rules (dict "apiGroups" (list .group) "resources" (list "roles" "clusterroles") "verbs" (list "bind")) }}
    {{- end }}
    {{- $rules = append $rules (dict "apiGroups" (list (.group | default "")) "resources" (list .resource) "verbs" $verbs) }}
  {{- end }}
{{- end }}
{{- if $rules }}
{{- include "driftwarden.grant" (dict "root" . "feature" "revert-kinds" "rules" (uniq $rules) "namespaces" $namespaces) }}
{{- end }}
{{- end }}
