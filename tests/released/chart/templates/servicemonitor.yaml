{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "driftwarden.metadata" $ | nindent 2 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "driftwarden.selectorLabels" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      {{- /* Otherwise `namespace` is driftwarden's own, and the drifted object's becomes `exported_namespace`. */}}
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "driftwarden.job" $ | quote }}}
        {{- with $.Values.monitoring.cluster }}
        - {action: replace, targetLabel: cluster, replacement: {{ quote . }}}
        {{- end }}
{{- end }}
{{- end }}
