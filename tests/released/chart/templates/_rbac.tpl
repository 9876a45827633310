{{/*
Grants `rules` to the ServiceAccount: through a Role in each of `namespaces`, or a ClusterRole when there are none.
Each feature has a role of its own, so `kubectl get clusterroles` shows what is switched on.
*/}}
{{- define "driftwarden.grant" -}}
{{- $root := .root -}}
{{- $name := printf "%s:%s:%s" $root.Release.Namespace (include "driftwarden.fullname" $root) .feature -}}
{{- if $root.Values.rbac.create -}}
{{- range $namespace := .namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "driftwarden.labels" $root | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "driftwarden.serviceAccount" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
{{- end -}}
{{- end }}

{{/* The same for one group and resource, wherever the release watches unless `namespaces` narrows it. */}}
{{- define "driftwarden.grantOne" -}}
{{- $rules := list (dict "apiGroups" (list .group) "resources" (list .resource) "verbs" .verbs) -}}
{{- $namespaces := .namespaces | default .root.Values.watch.namespaces -}}
{{- include "driftwarden.grant" (dict "root" .root "feature" .feature "rules" $rules "namespaces" $namespaces) -}}
{{- end }}
