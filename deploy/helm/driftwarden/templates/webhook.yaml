{{- if (.Values.webhook).enabled }}
{{- $name := include "driftwarden.webhookName" . }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $hosts := list $host }}
{{- $addresses := list }}
{{- with .Values.webhook.url }}
  {{- $own := (urlParse .).hostname }}
  {{- if regexMatch "^[0-9.]+$|:" $own }}{{ $addresses = list $own }}{{ else }}{{ $hosts = append $hosts $own }}{{ end }}
{{- end }}
{{- $issuer := .Values.webhook.certManagerIssuer }}
{{- $bundle := "" }}
{{- if $issuer }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
spec:
  secretName: {{ $name }}-issued
  dnsNames: {{ toJson $hosts }}
  {{- with $addresses }}
  ipAddresses: {{ toJson . }}
  {{- end }}
  issuerRef: {{ toJson $issuer }}
{{- else }}
{{- /* Each upgrade makes a new one. The pods have the last until the kubelet has refreshed the Secret, so both count. */}}
{{- $certificate := genSelfSignedCert $name $addresses $hosts 3650 }}
{{- $last := dig "data" "tls.crt" "" (lookup "v1" "Secret" .Release.Namespace $name) | b64dec }}
{{- $bundle = print $certificate.Cert $last | b64enc }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "driftwarden.selectorLabels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Namespace }}.{{ include "driftwarden.fullname" . }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
  {{- if $issuer }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: review.driftwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 1
    matchPolicy: Equivalent
    clientConfig:
      {{- with $bundle }}
      caBundle: {{ . }}
      {{- end }}
      {{- with .Values.webhook.url }}
      url: {{ quote . }}
      {{- else }}
      service: {name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}, path: /review, port: 443}
      {{- end }}
    {{- with .Values.watch.namespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services, configmaps], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE, UPDATE]}
      - {apiGroups: [driftwarden.io], apiVersions: [v1alpha1], resources: [baselines], operations: [CREATE, UPDATE]}
      {{- if .Values.watch.hpas }}
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE, DELETE]}
      {{- end }}
      {{- $auditsConfigMaps := false }}
      {{- /* No Secret's values are sent anywhere, and a whole group may have kinds that are written all the time. */}}
      {{- range include "driftwarden.watchedRows" . | fromJsonArray }}
      {{- if eq .resource "configmaps" }}{{ $auditsConfigMaps = true }}{{ end }}
      {{- if not (has .resource (list "secrets" "*")) }}
      {{- $resources := ternary (list .resource (print .resource "/scale")) (list .resource) (not (empty .scale)) }}
      - {apiGroups: [{{ .group | default "" | quote }}], apiVersions: ["*"], resources: {{ toJson $resources }}, operations: [CREATE, UPDATE, DELETE]}
      {{- end }}
      {{- end }}
    matchConditions:
      - name: not-the-daemons-own
        expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "driftwarden.serviceAccount" . }}"
      - name: no-dry-run
        expression: "!(has(request.dryRun) && request.dryRun)"
      {{- if not $auditsConfigMaps }}
      - name: only-the-configmap-of-pauses
        expression: request.resource.resource != "configmaps" || (has(request.name) && request.name == "driftwarden-pauses")
      {{- end }}
{{- end }}
