{{- $alerts := .Values.monitoring.alerts }}
{{- if $alerts.enabled }}
{{- /* files/alerts.yaml is a plain rule file. This narrows it to the release's own series and completes its links. */}}
{{- $selector := printf "job=%q" (include "driftwarden.job" .) }}
{{- with .Values.monitoring.cluster }}{{ $selector = printf "%s, cluster=%q" $selector . }}{{ end }}
{{- $groups := list }}
{{- $names := list }}
{{- range $group := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $names = append $names $rule.alert }}
    {{- $_ := set $rule "expr" (replace "job=\"driftwarden\"" $selector $rule.expr) }}
    {{- $links := $rule.annotations }}
    {{- $_ := set $links "dashboard_url" (print (trimSuffix "/" $alerts.grafanaUrl) $links.dashboard_url) }}
    {{- with $alerts.runbookUrl }}{{ $_ := set $links "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}{{ end }}
    {{- $rule = mergeOverwrite $rule (dict "labels" (deepCopy $alerts.extraLabels)) (get $alerts.overrides $rule.alert | default dict) }}
    {{- if not (has $rule.alert $alerts.disabled) }}{{ $rules = append $rules $rule }}{{ end }}
  {{- end }}
  {{- if $rules }}{{ $groups = append $groups (set $group "rules" $rules) }}{{ end }}
{{- end }}
{{- range concat $alerts.disabled (keys $alerts.overrides) }}
  {{- if not (has . $names) }}{{ fail (printf "monitoring.alerts names %s, but the alerts are: %s" . (join ", " $names)) }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "driftwarden.metadata" . | nindent 2 }}
    {{- with $alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
