# NiFiKop v1.17.0, constructed: a cluster that is not headless, with an external Service.
---
apiVersion: nifi.konpyutaika.com/v1
kind: NifiCluster
metadata: {name: etl, namespace: data, uid: 00000000-0000-4000-8000-000000000111}
spec:
  service: {headlessEnabled: false, annotations: {example.com/team: data}}
  nodes: [{id: 0}, {id: 7}]
  listenersConfig:
    internalListeners: [{name: site_to_site, containerPort: 10000}]
  externalServices:
    - name: etl-outside
      spec:
        type: NodePort
        externalTrafficPolicy: Local
        sessionAffinity: None
        portConfigs:
          - {internalListenerName: site_to_site, port: 443}
          - {internalListenerName: no_such_listener, port: 444}
---
apiVersion: v1
kind: Service
metadata:
  name: etl-all-node
  namespace: data
  labels: &labels {app: nifi, nifi_cr: etl}
  annotations: {example.com/team: data}
  ownerReferences:
    - {apiVersion: nifi.konpyutaika.com/v1, kind: NifiCluster, name: etl, uid: 00000000-0000-4000-8000-000000000111, controller: true}
spec:
  selector: *labels
  ports: [{name: sitetosite, port: 10000, targetPort: 10000}]
---
apiVersion: v1
kind: Service
metadata:
  name: etl-0-node
  namespace: data
  labels: &labels {app: nifi, nifi_cr: etl, nodeId: "0"}
  annotations: {example.com/team: data}
  ownerReferences:
    - {apiVersion: nifi.konpyutaika.com/v1, kind: NifiCluster, name: etl, uid: 00000000-0000-4000-8000-000000000111, controller: true}
spec:
  selector: *labels
  ports: [{name: sitetosite, port: 10000, targetPort: 10000}]
---
apiVersion: v1
kind: Service
metadata:
  name: etl-7-node
  namespace: data
  labels: &labels {app: nifi, nifi_cr: etl, nodeId: "7"}
  annotations: {example.com/team: data}
  ownerReferences:
    - {apiVersion: nifi.konpyutaika.com/v1, kind: NifiCluster, name: etl, uid: 00000000-0000-4000-8000-000000000111, controller: true}
spec:
  selector: *labels
  ports: [{name: sitetosite, port: 10000, targetPort: 10000}]
---
apiVersion: v1
kind: Service
metadata:
  name: etl-outside
  namespace: data
  labels: &labels {app: nifi, nifi_cr: etl}
  annotations: {example.com/team: data}
  ownerReferences:
    - {apiVersion: nifi.konpyutaika.com/v1, kind: NifiCluster, name: etl, uid: 00000000-0000-4000-8000-000000000111, controller: true}
spec:
  type: NodePort
  externalTrafficPolicy: Local
  selector: *labels
  ports: [{name: sitetosite, port: 443, targetPort: 10000}]
