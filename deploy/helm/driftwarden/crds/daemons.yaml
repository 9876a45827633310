apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: daemons.driftwarden.io
spec:
  group: driftwarden.io
  scope: Cluster
  names: {kind: Daemon, listKind: DaemonList, plural: daemons, singular: daemon}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Version, type: string, jsonPath: .spec.version}
        - {name: Leader, type: string, jsonPath: .spec.leader}
        - {name: Renewed, type: date, jsonPath: .spec.renewTime}
      schema:
        openAPIV3Schema:
          description: What a driftwarden daemon says of itself. Read it with `driftwarden status`.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              # Helm never upgrades a CRD, so a later release's fields must pass through this schema.
              x-kubernetes-preserve-unknown-fields: true
              # Each renewal replaces the whole of it.
              x-kubernetes-map-type: atomic
              properties:
                version: {type: string}
                leader: {type: string, description: "The process that leads, or last did."}
                renewTime: {type: string, format: date-time}
                expireTime: {type: string, format: date-time, description: It no longer leads from then on.}
