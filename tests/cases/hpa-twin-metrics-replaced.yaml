title: Two targets on the same resource are both replaced by one on another
source: constructed
declared: |
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata:
    name: app
  spec:
    scaleTargetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
    maxReplicas: 8
    metrics:
      - type: Resource
        resource:
          name: cpu
          target:
            type: Utilization
            averageUtilization: 50
      - type: Resource
        resource:
          name: cpu
          target:
            type: AverageValue
            averageValue: 500m
apply: client
steps:
  - {patch: merge, manager: kubectl-edit, body: {spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}]}}}
drift: [spec.metrics]
revert: restored
