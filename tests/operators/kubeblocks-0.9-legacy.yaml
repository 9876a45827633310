# KubeBlocks v0.9.1, constructed: a Component with no compDef, whose Service comes from a ClusterDefinition.
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ClusterDefinition
metadata: {name: mysql}
spec:
  componentDefs:
    - name: proxy
      service: {ports: [{name: proxy, port: 6033, targetPort: proxy, protocol: TCP}]}
    - name: server
      workloadType: Consensus
      service: {ports: [{name: mysql, port: 3306, targetPort: mysql, protocol: TCP}]}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: Cluster
metadata: {name: shop, namespace: db}
spec:
  clusterDefinitionRef: mysql
  componentSpecs: [{name: mysql, componentDefRef: server, replicas: 3}]
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: Component
metadata:
  name: shop-mysql
  namespace: db
  uid: 00000000-0000-4000-8000-000000000311
  labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: shop, apps.kubeblocks.io/component-name: mysql}
spec: {compDef: "", replicas: 3}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-mysql
  namespace: db
  labels: &labels {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: shop, apps.kubeblocks.io/component-name: mysql}
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1alpha1, kind: Component, name: shop-mysql, uid: 00000000-0000-4000-8000-000000000311, controller: true}
spec:
  type: ClusterIP
  selector: {<<: *labels, kubeblocks.io/role: leader}
  ports: [{name: mysql, port: 3306, targetPort: mysql, protocol: TCP}]
