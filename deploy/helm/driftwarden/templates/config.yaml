apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "driftwarden.metadata" . | nindent 2 }}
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
