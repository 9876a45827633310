# KubeBlocks v0.9.1.
# Field manager "kubeblocks" when installed from the chart, operation Update.
# A constructed example. Owner objects show relevant fields only, CRD defaults filled in.
# Services/HPAs are shown as the operator submits them, before API-server defaults.
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ComponentDefinition
metadata: {name: sentinel-7}
spec:
  services:
    - name: sentinel
      serviceName: sentinel
      podService: false # CRD default
      spec: # no type: v0.9 keeps whatever type the live Service has
        ports:
          - {name: sentinel, port: 26379, targetPort: sentinel, protocol: TCP}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: Cluster
metadata: {name: cache, namespace: db, uid: 00000000-0000-4000-8000-000000000301}
spec:
  componentSpecs:
    - {name: watch, componentDef: sentinel-7, replicas: 3}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: Component
metadata:
  name: cache-watch
  namespace: db
  uid: 00000000-0000-4000-8000-000000000302
  labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: cache, apps.kubeblocks.io/component-name: watch}
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1alpha1, kind: Cluster, name: cache, uid: 00000000-0000-4000-8000-000000000301, controller: true, blockOwnerDeletion: true}
spec: {compDef: sentinel-7, replicas: 3}
---
# Submitted without a type and stored as ClusterIP. An edit to LoadBalancer is never undone.
apiVersion: v1
kind: Service
metadata:
  name: cache-watch-sentinel
  namespace: db
  labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: cache, apps.kubeblocks.io/component-name: watch}
  finalizers: [component.kubeblocks.io/finalizer]
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1alpha1, kind: Component, name: cache-watch, uid: 00000000-0000-4000-8000-000000000302, controller: true, blockOwnerDeletion: true}
spec:
  selector: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: cache, apps.kubeblocks.io/component-name: watch}
  ports:
    - {name: sentinel, port: 26379, targetPort: sentinel, protocol: TCP}
