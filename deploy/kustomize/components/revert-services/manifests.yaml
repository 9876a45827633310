# Generated from the chart by scripts/generate-deploy.sh. Change it with a patch in your overlay.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:revert-services
rules:
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - get
    - patch
    - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:revert-services
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "driftwarden:driftwarden:revert-services"
subjects:
  - kind: ServiceAccount
    name: driftwarden
    namespace: "driftwarden"
