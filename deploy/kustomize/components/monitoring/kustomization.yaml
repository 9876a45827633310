# A ServiceMonitor, the alerts and the dashboards, labelled for a release named kube-prometheus-stack.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [manifests.yaml, ../../../../dashboards]
