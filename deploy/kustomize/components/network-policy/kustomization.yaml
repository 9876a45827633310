# Lets Prometheus in, and lets out only DNS and the ports of the API server.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [manifests.yaml]
