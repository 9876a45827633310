{{- define "driftwarden.builtInOwners" -}}
namespaced:
  - {apiGroups: [apps.kubeblocks.io], resources: [clusters, components]}
  - {apiGroups: [workloads.kubeblocks.io], resources: [instancesets]}
  - {apiGroups: [nifi.konpyutaika.com], resources: [nificlusters]}
  - {apiGroups: [installation.mattermost.com], resources: [mattermosts]}
  - {apiGroups: [listeners.stackable.tech], resources: [listeners]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways]}
  - {apiGroups: [gateway.nginx.org], resources: [nginxproxies]}
# These are cluster-scoped, which no Role can grant.
classes:
  - {apiGroups: [apps.kubeblocks.io], resources: [clusterdefinitions, componentdefinitions]}
  - {apiGroups: [listeners.stackable.tech], resources: [listenerclasses]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses]}
{{- end }}
{{- $builtIn := ternary (include "driftwarden.builtInOwners" . | fromYaml) (dict "namespaced" list "classes" list) .Values.rbac.builtInOwners }}
{{- $owners := concat $builtIn.namespaced (deepCopy .Values.rbac.extraOwners) }}
{{- range concat $owners $builtIn.classes }}{{ $_ := set . "verbs" (list "get" "list" "watch") }}{{ end }}
{{- if $owners }}
{{- include "driftwarden.grant" (dict "root" . "feature" "owners" "rules" $owners "namespaces" .Values.watch.namespaces) }}
{{- end }}
{{- if and $builtIn.classes .Values.rbac.clusterRoles }}
{{- include "driftwarden.grant" (dict "root" . "feature" "owner-classes" "rules" $builtIn.classes) }}
{{- end }}
