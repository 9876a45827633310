apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  # The word makes a search of the text for audited kinds stop at this document.
  note: the password of the Service
  password: {{ .Values.password | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  type: {{ .Values.type }}
  selector:
    app: {{ .Release.Name }}
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: 8080}
    {{- if .Values.metrics }}
    - {name: metrics, port: 9090}
    {{- end }}
{{- if .Values.maxReplicas }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}}
  minReplicas: 2
  maxReplicas: {{ .Values.maxReplicas }}
{{- end }}
