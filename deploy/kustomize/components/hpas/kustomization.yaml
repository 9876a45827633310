# The right to read HPAs. Also add "HorizontalPodAutoscaler" to watch.kinds in config.toml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [manifests.yaml]
