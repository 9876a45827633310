{{- /* What values.schema.json cannot say, or cannot say clearly. */ -}}
{{- if and (not .Values.rbac.clusterRoles) (not .Values.watch.namespaces) }}
{{- fail "rbac.clusterRoles=false needs watch.namespaces: Roles cannot grant a watch of the whole cluster" }}
{{- end }}
{{- if and .Values.revert.namespaces (not .Values.revert.enabled) }}
{{- fail "revert.namespaces has no effect without revert.enabled=true" }}
{{- end }}
{{- range .Values.revert.namespaces }}
{{- if and $.Values.watch.namespaces (not (has . $.Values.watch.namespaces)) }}
{{- fail (printf "revert.namespaces names %s, which is not in watch.namespaces" .) }}
{{- end }}
{{- end }}
{{- with .Values.manifests.gitSync }}
{{- if and .enabled (not (and .image .repo)) }}
{{- fail "manifests.gitSync needs both image and repo" }}
{{- end }}
{{- if and .httpsSecret .sshSecret }}
{{- fail "manifests.gitSync takes httpsSecret or sshSecret, not both" }}
{{- end }}
{{- end }}
