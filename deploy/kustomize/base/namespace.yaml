apiVersion: v1
kind: Namespace
metadata:
  name: driftwarden
  labels:
    pod-security.kubernetes.io/enforce: restricted
