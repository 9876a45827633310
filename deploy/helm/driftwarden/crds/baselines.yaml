apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: baselines.driftwarden.io
spec:
  group: driftwarden.io
  scope: Namespaced
  names: {kind: Baseline, listKind: BaselineList, plural: baselines, singular: baseline, categories: [driftwarden]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.target.kind}
        - {name: Object, type: string, jsonPath: .spec.target.name}
        - {name: Author, type: string, jsonPath: ".spec.baseline.authors[0]"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What driftwarden remembers about one object. Change it with `driftwarden accept`.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              # Helm never upgrades a CRD, so a later release's fields must pass through this schema.
              x-kubernetes-preserve-unknown-fields: true
              # Otherwise managedFields lists every field, which is a third of each record.
              x-kubernetes-map-type: atomic
              properties:
                format: {type: integer, description: The version of this record's layout.}
                target:
                  description: The audited object, in this record's namespace.
                  type: object
                  properties:
                    kind: {type: string}
                    name: {type: string}
                baseline:
                  description: The object's authors, and what they last wrote.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    authors: {type: array, items: {type: string}}
