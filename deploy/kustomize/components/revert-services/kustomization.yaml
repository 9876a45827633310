# The right to patch and recreate Services, used only in namespaces whose mode is revert.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [manifests.yaml]
