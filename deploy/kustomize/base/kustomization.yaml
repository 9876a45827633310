# Audits every Service, as the chart's defaults do. The CRDs are left out so that `kubectl delete -k` keeps what is
# stored: apply deploy/helm/driftwarden/crds first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, manifests.yaml]
configMapGenerator:
  - name: driftwarden-config
    namespace: driftwarden
    files: [config.toml]
    options:
      labels:
        app.kubernetes.io/name: driftwarden
        app.kubernetes.io/instance: driftwarden
