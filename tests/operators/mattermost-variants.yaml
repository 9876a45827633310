# Mattermost operator v1.25.9, constructed: a resourcePatch, a disabled one, and the AWS controller's NodePort.
---
apiVersion: installation.mattermost.com/v1beta1
kind: Mattermost
metadata: {name: patched, namespace: collab, uid: 00000000-0000-4000-8000-000000000211}
spec:
  resourcePatch:
    service:
      patch: '[{"op": "replace", "path": "/spec/type", "value": "NodePort"}, {"op": "remove", "path": "/spec/clusterIP"},
        {"op": "replace", "path": "/spec/ports/0/port", "value": 80}]'
---
apiVersion: v1
kind: Service
metadata:
  name: patched
  namespace: collab
  labels: &labels {app: mattermost, installation.mattermost.com/installation: patched, installation.mattermost.com/resource: patched}
  ownerReferences:
    - {apiVersion: installation.mattermost.com/v1beta1, kind: Mattermost, name: patched, uid: 00000000-0000-4000-8000-000000000211, controller: true}
spec:
  type: NodePort
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: app, port: 80, targetPort: app, appProtocol: http}
    - {name: metrics, port: 8067, targetPort: metrics, appProtocol: http}
---
apiVersion: installation.mattermost.com/v1beta1
kind: Mattermost
metadata: {name: unpatched, namespace: collab, uid: 00000000-0000-4000-8000-000000000212}
spec:
  resourcePatch:
    service:
      disable: true
      patch: '[{"op": "replace", "path": "/spec/type", "value": "NodePort"}, {"op": "remove", "path": "/spec/clusterIP"},
        {"op": "replace", "path": "/spec/ports/0/port", "value": 80}]'
---
apiVersion: v1
kind: Service
metadata:
  name: unpatched
  namespace: collab
  labels: &labels {app: mattermost, installation.mattermost.com/installation: unpatched, installation.mattermost.com/resource: unpatched}
  ownerReferences:
    - {apiVersion: installation.mattermost.com/v1beta1, kind: Mattermost, name: unpatched, uid: 00000000-0000-4000-8000-000000000212, controller: true}
spec:
  type: ClusterIP
  clusterIP: None
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: app, port: 8065, targetPort: app, appProtocol: http}
    - {name: metrics, port: 8067, targetPort: metrics, appProtocol: http}
---
apiVersion: installation.mattermost.com/v1beta1
kind: Mattermost
metadata: {name: behind-aws, namespace: collab, uid: 00000000-0000-4000-8000-000000000213}
spec:
  awsLoadBalancerController: {enabled: true}
  useServiceLoadBalancer: true
---
apiVersion: v1
kind: Service
metadata:
  name: behind-aws
  namespace: collab
  labels: &labels {app: mattermost, installation.mattermost.com/installation: behind-aws, installation.mattermost.com/resource: behind-aws}
  ownerReferences:
    - {apiVersion: installation.mattermost.com/v1beta1, kind: Mattermost, name: behind-aws, uid: 00000000-0000-4000-8000-000000000213, controller: true}
spec:
  type: NodePort
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: app, port: 8065, targetPort: app, appProtocol: http}
    - {name: metrics, port: 8067, targetPort: metrics, appProtocol: http}
