# Schemaless stand-ins for two of KubeBlocks' CRDs, enough for the built-in profile to read.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: components.apps.kubeblocks.io}
spec:
  group: apps.kubeblocks.io
  scope: Namespaced
  names: {kind: Component, plural: components}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: componentdefinitions.apps.kubeblocks.io}
spec:
  group: apps.kubeblocks.io
  scope: Cluster
  names: {kind: ComponentDefinition, plural: componentdefinitions}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
