# KubeBlocks v1.0.2, constructed: Services per pod, of a Cluster and of an InstanceSet, and entries that yield none.
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: queue-3}
spec:
  annotations: {example.com/tier: definition}
  services:
    - name: advertised
      serviceName: advertised
      podService: true
      disableAutoProvision: true
      roleSelector: leader
      spec: {type: ClusterIP, ports: [{name: broker, port: 9092, targetPort: broker, protocol: TCP}]}
    - name: never-asked-for
      serviceName: admin
      disableAutoProvision: true
      spec: {ports: [{name: admin, port: 9000}]}
    - name: left-to-the-instance-set
      serviceName: headless
      spec: {ports: [{name: other, port: 9001}]}
---
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata: {name: bus, namespace: db, uid: 00000000-0000-4000-8000-000000000321}
spec:
  services:
    - name: public
      serviceName: public
      componentSelector: queue
      roleSelector: leader
      annotations: {example.com/pool: public}
      spec: {type: LoadBalancer, ports: [{name: broker, port: 9092, targetPort: broker, protocol: TCP}]}
    - name: plain
      spec: {ports: [{name: broker, port: 9092, targetPort: broker, protocol: TCP}]}
---
apiVersion: apps.kubeblocks.io/v1
kind: Component
metadata:
  name: bus-queue
  namespace: db
  uid: 00000000-0000-4000-8000-000000000322
  labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: bus, apps.kubeblocks.io/component-name: queue}
spec:
  compDef: queue-3
  replicas: 1
  services:
    - {name: advertised, podService: true, spec: {type: NodePort}}
    - {name: matches-no-entry, spec: {type: LoadBalancer}}
---
apiVersion: workloads.kubeblocks.io/v1
kind: InstanceSet
metadata: {name: bus-queue, namespace: db, uid: 00000000-0000-4000-8000-000000000323}
spec:
  template:
    spec:
      containers:
        - {name: queue, ports: [{name: broker, containerPort: 9092, protocol: TCP}]}
        - {name: gossip, ports: [{containerPort: 7946, protocol: UDP}]}
        - {name: sidecar}
---
apiVersion: v1
kind: Service
metadata:
  name: bus-queue-advertised-0
  namespace: db
  labels: &labels {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: bus, apps.kubeblocks.io/component-name: queue}
  annotations: {example.com/tier: definition}
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1, kind: Component, name: bus-queue, uid: 00000000-0000-4000-8000-000000000322, controller: true}
spec:
  type: NodePort
  selector: {<<: *labels, apps.kubeblocks.io/pod-name: bus-queue-0, apps.kubeblocks.io/release-phase: stable}
  ports: [{name: broker, port: 9092, targetPort: broker, protocol: TCP}]
---
apiVersion: v1
kind: Service
metadata:
  name: bus-public
  namespace: db
  labels: &labels {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: bus}
  annotations: {example.com/pool: public}
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1, kind: Cluster, name: bus, uid: 00000000-0000-4000-8000-000000000321, controller: true}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {<<: *labels, apps.kubeblocks.io/component-name: queue, kubeblocks.io/role: leader, apps.kubeblocks.io/release-phase: stable}
  ports: [{name: broker, port: 9092, targetPort: broker, protocol: TCP}]
---
apiVersion: v1
kind: Service
metadata:
  name: bus
  namespace: db
  labels: &labels {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: bus}
  ownerReferences:
    - {apiVersion: apps.kubeblocks.io/v1, kind: Cluster, name: bus, uid: 00000000-0000-4000-8000-000000000321, controller: true}
spec:
  selector: *labels
  ports: [{name: broker, port: 9092, targetPort: broker, protocol: TCP}]
---
apiVersion: v1
kind: Service
metadata:
  name: bus-queue-headless
  namespace: db
  labels: &labels {workloads.kubeblocks.io/managed-by: InstanceSet, workloads.kubeblocks.io/instance: bus-queue}
  ownerReferences:
    - {apiVersion: workloads.kubeblocks.io/v1, kind: InstanceSet, name: bus-queue, uid: 00000000-0000-4000-8000-000000000323, controller: true}
spec:
  type: ClusterIP
  clusterIP: None
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: broker, port: 9092, targetPort: broker, protocol: TCP}
    - {name: udp-7946, port: 7946, targetPort: 7946, protocol: UDP}
