# Everything switched on. Copy it, drop what you do not want, and name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components:
  - ../../components/hpas
  - ../../components/helm-releases
  - ../../components/revert-services
  - ../../components/revert-hpas
  - ../../components/network-policy
  - ../../components/monitoring
configMapGenerator:
  - name: driftwarden-config
    namespace: driftwarden
    behavior: replace
    files: [config.toml]
images:
  - name: driftwarden
    newName: driftwarden
