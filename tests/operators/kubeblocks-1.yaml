# KubeBlocks v1.0.2.
# Field manager "kubeblocks" when installed from the chart, operation Update.
# A constructed example. Owner objects show relevant fields only, CRD defaults filled in.
# Services/HPAs are shown as the operator submits them, before API-server defaults.
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: sql-8}
spec:
  roles: [{name: primary}, {name: secondary}]
  services:
    - name: default
      roleSelector: primary
      podService: false # CRD default
      spec:
        ports:
          - {name: sql, port: 3306, targetPort: sql, protocol: TCP}
---
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata: {name: orders, namespace: db, uid: 00000000-0000-4000-8000-000000000303}
spec:
  componentSpecs:
    - name: sql
      componentDef: sql-8
      replicas: 2
      services:
        - name: default
          serviceType: LoadBalancer
          podService: false # CRD default
          annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: internal}
---
apiVersion: apps.kubeblocks.io/v1
kind: Component
metadata:
  name: orders-sql
  namespace: db
  uid: 00000000-0000-4000-8000-000000000304
  labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: orders, apps.kubeblocks.io/component-name: sql}
  annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1}
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1, kind: Cluster, name: orders, uid: 00000000-0000-4000-8000-000000000303, controller: true, blockOwnerDeletion: true}
spec:
  compDef: sql-8
  replicas: 2
  services:
    - name: default
      podService: false
      annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: internal}
      spec: {type: LoadBalancer}
---
# Edits to type and selector are undone; edits to ports or externalTrafficPolicy stay.
apiVersion: v1
kind: Service
metadata:
  name: orders-sql
  namespace: db
  labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: orders, apps.kubeblocks.io/component-name: sql}
  annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: internal}
  finalizers: [component.kubeblocks.io/finalizer]
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1, kind: Component, name: orders-sql, uid: 00000000-0000-4000-8000-000000000304, controller: true, blockOwnerDeletion: true}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: orders, apps.kubeblocks.io/component-name: sql, apps.kubeblocks.io/release-phase: stable, kubeblocks.io/role: primary}
  ports:
    - {name: sql, port: 3306, targetPort: sql, protocol: TCP}
