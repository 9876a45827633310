title: Two ports swap names, so each name gets a number that the applier still owns
source: constructed
declared: |
  apiVersion: v1
  kind: Service
  metadata:
    name: app
  spec:
    ports:
      - name: http
        port: 80
        targetPort: 8080
      - name: admin
        port: 9000
        targetPort: 9090
    selector:
      app: web
apply: client
steps:
  - {patch: json, manager: kubectl-edit, body: [{op: replace, path: /spec/ports/0/name, value: admin}, {op: replace, path: /spec/ports/1/name, value: http}]}
drift: [spec.ports]
revert: restored
keeps: [spec.clusterIP]
