title: One port of a NodePort Service is removed, and with it a node port that the manifest never named
source: constructed
declared: |
  apiVersion: v1
  kind: Service
  metadata:
    name: app
  spec:
    type: NodePort
    ports:
      - name: http
        port: 80
      - name: admin
        port: 9000
    selector:
      app: web
apply: client
steps:
  - {patch: json, manager: kubectl-edit, body: [{op: remove, path: /spec/ports/1}]}
drift: [spec.ports]
revert: restored
keeps: [spec.clusterIP, spec.ports.0.nodePort]
