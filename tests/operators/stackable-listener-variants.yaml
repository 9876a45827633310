# Stackable listener-operator 26.7.0, constructed: a NodePort class whose load-balancer settings do not apply, a port
# that is declared twice, and overrides on the class and on the Listener.
---
apiVersion: listeners.stackable.tech/v1alpha1
kind: ListenerClass
metadata: {name: on-nodes}
spec:
  serviceType: NodePort
  loadBalancerClass: example.com/unused
  loadBalancerAllocateNodePorts: false
  serviceOverrides:
    apiVersion: v1
    kind: Service
    metadata: {annotations: {example.com/from: class}}
    spec: {sessionAffinity: ClientIP}
---
apiVersion: listeners.stackable.tech/v1alpha1
kind: Listener
metadata: {name: query, namespace: stream, uid: 00000000-0000-4000-8000-000000000411}
spec:
  className: on-nodes
  publishNotReadyAddresses: false
  extraPodSelectorLabels: {role: coordinator}
  ports: [{name: http, port: 8080}, {name: http, port: 8443}]
  objectOverrides:
    - {apiVersion: v1, kind: Service, metadata: {name: query, namespace: stream}, spec: {externalTrafficPolicy: Local}}
    - {apiVersion: v1, kind: Service, metadata: {name: another, namespace: stream}, spec: {type: LoadBalancer}}
---
apiVersion: v1
kind: Service
metadata:
  name: query
  namespace: stream
  annotations: {example.com/from: class}
  ownerReferences:
    - {apiVersion: listeners.stackable.tech/v1alpha1, kind: Listener, name: query, uid: 00000000-0000-4000-8000-000000000411, controller: true}
spec:
  type: NodePort
  externalTrafficPolicy: Local
  sessionAffinity: ClientIP
  publishNotReadyAddresses: false
  selector: {role: coordinator, listener.stackable.tech/mnt.00000000000040008000000000000411: query}
  ports: [{name: http, port: 8443}]
