# What the user declares: two databases for the operator, and an HPA. Only MySQL's definition names a Service type.
apiVersion: v1
kind: Namespace
metadata: {name: db}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ComponentDefinition
metadata: {name: mysql}
spec:
  services:
    - name: default
      spec: {type: ClusterIP, ports: [{name: mysql, port: 3306}]}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ComponentDefinition
metadata: {name: redis}
spec:
  services:
    - name: default
      spec: {ports: [{name: sentinel, port: 26379}]}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: Component
metadata:
  name: mysql
  namespace: db
  labels: {app.kubernetes.io/instance: mysql, apps.kubeblocks.io/component-name: mysql}
spec: {compDef: mysql}
---
apiVersion: apps.kubeblocks.io/v1alpha1
kind: Component
metadata:
  name: redis
  namespace: db
  labels: {app.kubernetes.io/instance: redis, apps.kubeblocks.io/component-name: redis}
spec: {compDef: redis}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: db}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 8
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: db}
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - {name: api, image: "api:1.4"}
