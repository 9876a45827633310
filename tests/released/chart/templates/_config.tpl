{{/* The daemon's configuration as JSON: the user's `config`, plus the keys that must agree with the roles and mounts. */}}
{{- define "driftwarden.config" -}}
{{- $kinds := list "Service" -}}
{{- if .Values.watch.hpas }}{{ $kinds = append $kinds "HorizontalPodAutoscaler" }}{{ end -}}
{{- $manifests := list -}}
{{- range .Values.manifests.configMaps }}{{ $manifests = append $manifests (printf "/manifests/configmaps/%s" .) }}{{ end -}}
{{- if .Values.manifests.gitSync.enabled -}}
{{- range .Values.manifests.gitSync.paths }}{{ $manifests = append $manifests (clean (printf "/manifests/git/current/%s" .)) }}{{ end -}}
{{- end -}}
{{- $profiles := ternary (list) (list "/etc/driftwarden-profiles") (empty .Values.intent.profiles) -}}
{{- $derived := dict
  "listen" "0.0.0.0:9464"
  "watch" (dict "kinds" $kinds "namespaces" .Values.watch.namespaces)
  "intent" (dict "helm" .Values.intent.helm "manifests" $manifests "profiles" $profiles)
  "leader" (dict "enabled" true "name" (include "driftwarden.fullname" .)) -}}
{{- mergeOverwrite (deepCopy .Values.config) $derived | toJson -}}
{{- end }}

{{/* Helm's toToml writes the whole numbers of a values file as floats, which the daemon refuses. */}}
{{- define "driftwarden.toml" -}}
{{- $tables := "" -}}
{{- range $key, $value := . -}}
  {{- if kindIs "map" $value -}}
    {{- $tables = printf "%s\n[%s]\n%s" $tables $key (include "driftwarden.tomlPairs" $value) -}}
  {{- else if kindIs "slice" $value -}}
    {{- range $value }}{{ $tables = printf "%s\n[[%s]]\n%s" $tables $key (include "driftwarden.tomlPairs" .) }}{{ end -}}
  {{- else -}}
    {{- include "driftwarden.tomlPairs" (dict $key $value) -}}
  {{- end -}}
{{- end -}}
{{- $tables -}}
{{- end }}

{{- define "driftwarden.tomlPairs" -}}
{{- range $key, $value := . -}}
{{ ternary $key (toJson $key) (regexMatch "^[a-z_]+$" $key) }} = {{ include "driftwarden.tomlValue" $value }}
{{ end -}}
{{- end }}

{{/* JSON's scalars are TOML's too; only its objects are spelt differently. */}}
{{- define "driftwarden.tomlValue" -}}
{{- $items := list -}}
{{- if kindIs "map" . -}}
  {{- range $key, $value := . }}{{ $items = append $items (printf "%s = %s" (toJson $key) (include "driftwarden.tomlValue" $value)) }}{{ end -}}
  {{- printf "{ %s }" (join ", " $items) -}}
{{- else if kindIs "slice" . -}}
  {{- range . }}{{ $items = append $items (include "driftwarden.tomlValue" .) }}{{ end -}}
  {{- printf "[%s]" (join ", " $items) -}}
{{- else -}}
  {{- toJson . -}}
{{- end -}}
{{- end }}

{{/* Only what the daemon reads once. The rest reloads in place, and changing it must not restart the pods. */}}
{{- define "driftwarden.restartChecksum" -}}
{{- $config := include "driftwarden.config" . | fromJson -}}
{{- list (pick $config "listen" "watch" "intent" "leader") .Values.intent.profiles | toJson | sha256sum -}}
{{- end }}
