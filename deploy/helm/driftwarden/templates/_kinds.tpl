{{/*
The rows of files/kinds.yaml that `names` stand for, as JSON. Cluster-scoped kinds are left out unless `cluster` is set.
A role needs the plural and the group, so any other kind has to be written with both. Its row has no `kind`.
*/}}
{{- define "driftwarden.kindRows" -}}
{{- $table := .root.Files.Get "files/kinds.yaml" | fromYamlArray -}}
{{- $rows := list -}}
{{- range $name := .names -}}
  {{- $found := list -}}
  {{- range $row := $table -}}
    {{- if $row.resource -}}
      {{- $words := compact (list (lower $row.kind) $row.resource $row.short) -}}
      {{- range $word := $words }}{{ $words = append $words (printf "%s.%s" $word ($row.group | default "")) }}{{ end -}}
      {{- $isInPreset := and $row.preset (has $name (list "@all" (print "@" $row.preset))) -}}
      {{- if or $isInPreset (has (lower $name) $words) }}{{ $found = append $found $row }}{{ end -}}
      {{- if and (has (lower $name) $words) $row.cluster $.root.Values.watch.namespaces -}}
        {{- fail (printf "%s is cluster-scoped, so watch.namespaces has to be empty" $name) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if eq $name "@all" -}}
    {{- $known := list "" -}}
    {{- range $table }}{{ if not .crd }}{{ $known = append $known (.group | default "") }}{{ end }}{{ end -}}
    {{- range $version := $.root.Capabilities.APIVersions -}}
      {{- $group := first (splitList "/" $version) -}}
      {{- if and (contains "." $group) (not (has $group $known)) -}}
        {{- $known = append $known $group -}}
        {{- $found = append $found (dict "group" $group "resource" "*" "scale" true) -}}
      {{- end -}}
    {{- end -}}
  {{- else if not $found -}}
    {{- if or (not (regexMatch "^[a-z0-9-]+(\\.[a-z0-9-]+){2,}$" $name)) (regexMatch "^[^.]+\\.v[0-9]" $name) -}}
      {{- fail (printf "%s is no preset or built-in kind; write a custom resource as PLURAL.GROUP" $name) -}}
    {{- end -}}
    {{- $parts := splitn "." 2 $name -}}
    {{- $found = list (dict "group" $parts._1 "resource" $parts._0 "scale" true) -}}
  {{- end -}}
  {{- range $found }}{{ if or $.cluster (not .cluster) }}{{ $rows = append $rows . }}{{ end }}{{ end -}}
{{- end -}}
{{- uniq $rows | toJson -}}
{{- end }}

{{/* The rows of `watch.kinds`. */}}
{{- define "driftwarden.watchedRows" -}}
{{- include "driftwarden.kindRows" (dict "root" . "names" .Values.watch.kinds "cluster" (empty .Values.watch.namespaces)) -}}
{{- end }}

{{/* Not empty if the daemon audits the default kind `resource`. */}}
{{- define "driftwarden.watches" -}}
{{- if or (eq .resource "services") .root.Values.watch.hpas }}true{{ end -}}
{{- range include "driftwarden.watchedRows" .root | fromJsonArray }}{{ if and .kind (eq .resource $.resource) }}true{{ end }}{{ end -}}
{{- end }}

{{/* Not empty if it may also revert it. */}}
{{- define "driftwarden.reverts" -}}
{{- if and .root.Values.revert.enabled (include "driftwarden.watches" .) -}}
{{- $names := .root.Values.revert.kinds | default (list "svc" "hpa") -}}
{{- range include "driftwarden.kindRows" (dict "root" .root "names" $names) | fromJsonArray -}}
{{- if and .kind (eq .resource $.resource) }}true{{ end -}}
{{- end -}}
{{- end -}}
{{- end }}
