apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: historyentries.driftwarden.io
spec:
  group: driftwarden.io
  scope: Namespaced
  names: {kind: HistoryEntry, listKind: HistoryEntryList, plural: historyentries, singular: historyentry}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Event, type: string, jsonPath: .spec.event}
        - {name: User, type: string, jsonPath: .spec.user}
        - {name: Count, type: integer, jsonPath: .spec.count}
        - {name: Age, type: date, jsonPath: .spec.time}
        - {name: Summary, type: string, jsonPath: .spec.summary}
      schema:
        openAPIV3Schema:
          description: Something that has happened to an audited object. Read these with `driftwarden history`.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              # Helm never upgrades a CRD, so a later release's fields must pass through this schema.
              x-kubernetes-preserve-unknown-fields: true
              # One entry in managedFields is enough for all of it.
              x-kubernetes-map-type: atomic
              properties:
                format: {type: integer, description: The version of this record's layout.}
                time: {type: string, format: date-time, description: "When it ended, or last happened."}
                event: {type: string}
                count: {type: integer, description: The rounds of a fight.}
                summary: {type: string}
