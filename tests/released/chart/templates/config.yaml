apiVersion: v1
kind: ConfigMap
metadata:
  {{- /* Not the Lease's name: kustomize would add this ConfigMap's hash to that name in the leader Role. */}}
  name: {{ include "driftwarden.fullname" . }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
data:
  config.toml: |
{{ include "driftwarden.toml" (include "driftwarden.config" . | fromJson) | trim | indent 4 }}
{{- with .Values.intent.profiles }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "driftwarden.fullname" $ }}-profiles
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "driftwarden.labels" $ | nindent 4 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
