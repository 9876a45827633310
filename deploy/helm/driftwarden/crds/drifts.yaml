apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drifts.driftwarden.io
spec:
  group: driftwarden.io
  scope: Namespaced
  names: {kind: Drift, listKind: DriftList, plural: drifts, singular: drift, categories: [driftwarden]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .spec.state}
        - {name: Drift, type: string, jsonPath: .spec.summary}
        - {name: Actor, type: string, jsonPath: .spec.actor}
        - {name: Owner, type: string, jsonPath: .spec.ownerKind}
        - {name: Hold, type: string, jsonPath: .spec.hold}
        - {name: Age, type: date, jsonPath: .spec.since}
        - {name: User, type: string, jsonPath: .spec.user, priority: 1}
        - {name: Source, type: string, jsonPath: .spec.source, priority: 1}
        - {name: Id, type: string, jsonPath: .spec.id, priority: 1}
        - {name: Hint, type: string, jsonPath: .spec.hint, priority: 1}
      schema:
        openAPIV3Schema:
          description: An open drift of one object. driftwarden deletes it when the drift ends.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              # Helm never upgrades a CRD, so a later release's fields must pass through this schema.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                format: {type: integer, description: The version of this record's layout.}
                target:
                  description: The drifted object, in this record's namespace.
                  type: object
                  properties:
                    kind: {type: string}
                    name: {type: string}
                id: {type: string, description: The drift_id of this drift's log lines.}
                state: {type: string, description: "open, gap, unapplied, blocked or held."}
                hold: {type: string, description: The guard that stops the revert.}
                holdMessage: {type: string, description: Why the guard stops it and what to do.}
                summary: {type: string, description: The drifted fields in one line.}
                actor: {type: string, description: "The field manager that wrote the change, not an authenticated user."}
                user: {type: string, description: "Who made the change, if the webhook is on."}
                source: {type: string, description: Where the intent comes from.}
                ownerKind: {type: string, description: The kind of the object's controller.}
                since: {type: string, format: date-time, description: When the drift began.}
                hint: {type: string, description: Why the drift may last.}
