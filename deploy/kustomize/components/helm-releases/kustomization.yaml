# The right to read every Secret, for Helm releases. Also set intent.helm = true in config.toml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [manifests.yaml]
