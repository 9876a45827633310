{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "driftwarden.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "driftwarden.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: metrics, protocol: TCP}
      {{- with .metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if ($.Values.webhook).enabled }}
    {{- /* The API server's source address is seldom the one that it is reached at. */}}
    - ports:
        - {port: webhook, protocol: TCP}
      {{- with .webhookFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- /* A standby passes its reviews to the leader. */}}
    - ports:
        - {port: metrics, protocol: TCP}
      from:
        - podSelector:
            matchLabels:
              {{- include "driftwarden.selectorLabels" $ | nindent 14 }}
    {{- end }}
  egress:
    {{- /* Some providers give pods the API server by name. */}}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - ports:
        {{- range .apiServer.ports }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
      {{- with .apiServer.cidrs }}
      to:
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
      {{- end }}
    {{- if and $.Values.manifests.gitSync.enabled .gitPorts }}
    - ports:
        {{- range .gitPorts }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    {{- end }}
    {{- if ($.Values.webhook).enabled }}
    - ports:
        - {port: metrics, protocol: TCP}
      to:
        - podSelector:
            matchLabels:
              {{- include "driftwarden.selectorLabels" $ | nindent 14 }}
    {{- end }}
    {{- if ($.Values.postgres).urlSecret }}
    - ports:
        - {port: {{ $.Values.postgres.port | default 5432 }}, protocol: TCP}
    {{- end }}
    {{- with .extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
