{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "driftwarden.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* A stale watch makes every replica unready at once, and that must not block a drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "driftwarden.selectorLabels" . | nindent 6 }}
{{- end }}
