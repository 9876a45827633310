# Generated from the chart by scripts/generate-deploy.sh. Change it with a patch in your overlay.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: driftwarden
      app.kubernetes.io/instance: "driftwarden"
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: metrics, protocol: TCP}
      from:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              app.kubernetes.io/name: prometheus
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - ports:
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}
