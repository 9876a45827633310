{{- define "driftwarden.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-driftwarden" .Release.Name) (contains "driftwarden" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "driftwarden.serviceAccount" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "driftwarden.fullname" .) -}}
{{- else -}}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end }}

{{/* Holds the namespace so that two releases of one name never see each other's series in their alerts. */}}
{{- define "driftwarden.job" -}}
{{ .Release.Namespace }}/{{ include "driftwarden.fullname" . }}
{{- end }}

{{- define "driftwarden.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{- define "driftwarden.selectorLabels" -}}
app.kubernetes.io/name: driftwarden
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "driftwarden.labels" -}}
{{ include "driftwarden.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Name, namespace and labels of an object that is named after the release. */}}
{{- define "driftwarden.metadata" -}}
name: {{ include "driftwarden.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "driftwarden.labels" . | nindent 2 }}
{{- end }}
