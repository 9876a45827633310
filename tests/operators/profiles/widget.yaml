# A profile as a user would write it, for the tests' made-up operator.
format: 1
name: widget
owner: {group: example.com, versions: [v1], kind: Widget}
managers: [widget-operator]
children:
  - kind: Service
    name: owner.metadata.name
    fields:
      spec.type: owner.spec.?type.orValue('ClusterIP')
      spec.ports: "[{'name': 'http', 'port': owner.spec.port, 'targetPort': 8080}]"
