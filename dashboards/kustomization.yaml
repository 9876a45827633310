# The dashboards as a ConfigMap for Grafana's sidecar. deploy/kustomize/components/monitoring includes it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: driftwarden
configMapGenerator:
  - name: driftwarden-dashboards
    files:
      - driftwarden-health.json
      - driftwarden-object.json
      - driftwarden-overview.json
      - driftwarden-reconciliation.json
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: driftwarden
        app.kubernetes.io/instance: driftwarden
        grafana_dashboard: "1"
