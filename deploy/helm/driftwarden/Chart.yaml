apiVersion: v2
name: driftwarden
description: Detects, records and reverts drift of Kubernetes Services, HorizontalPodAutoscalers and any other kind
type: application
version: 0.2.0
appVersion: "0.2.0"
# The disruption budget's unhealthyPodEvictionPolicy is on by default from 1.27.
kubeVersion: ">=1.27.0-0"
keywords: [drift, gitops, operator, prometheus]
annotations:
  artifacthub.io/license: Apache-2.0
