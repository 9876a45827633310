apiVersion: v1
kind: Service
metadata:
  {{- include "driftwarden.metadata" . | nindent 2 }}
spec:
  {{- /* Headless, because each replica is scraped; and also when unready, because its metrics then say why. */}}
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "driftwarden.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics, protocol: TCP}
