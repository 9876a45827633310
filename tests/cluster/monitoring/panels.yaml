# What the dashboards show of the history in history.rs. A graph has a line for each series: its legend, and the sum of
# its bars or its highest point. `*` stands for what was measured, and not scripted.

# Ten seconds after the last scrape. Stage has been dead since minute 50.
- minute: 67.17
  variables: [kind=Service, name=web]
  is_complete: true
  links:
    Which Services are exposed: /d/driftwarden-object?var-namespace=history-shop&var-kind=Service&var-name=relic&*
    Reverts: /d/driftwarden-object?var-namespace=history-pay&var-kind=Service&var-name=web&*
  shows:
    driftwarden-overview:
      Not reporting: ["1"]
      Drifted now: ["4"]
      Exposed: ["3"]
      Undeclared: ["1"]
      Reverts held: ["1"]
      Reverted: ["3"]
      Could not tell: ["0"]
      Covered: [88.9%]
      Which Services are exposed:
        - For | Cluster | Namespace | Kind | Name | Field | Expected | Actual | Changed by | Cause | Pre-install
        - "- | stage | Not reporting | - | - | - | - | - | - | - | -"
        - 1.02 hours | prod | history-shop | Service | redis | spec.type | ClusterIP | LoadBalancer | kubectl-edit | drift | false
        - 11.1 hours | prod | history-shop | Service | old | spec.type | ClusterIP | NodePort | kubectl-edit | drift | true
        - 11.1 hours | prod | history-shop | Service | relic | spec.type | (unset) | NodePort | kubectl-expose | undeclared | true
      What is drifted now:
        - For | Cluster | Namespace | Kind | Name | Field | Expected | Actual | Changed by | Owner | State | Pre-install
        - "- | stage | Not reporting | - | - | - | - | - | - | - | - | -"
        - 55.3 mins | prod | history-shop | Service | gone | missing | - | - | unknown | none | open | false
        - 57.3 mins | prod | history-pay | Service | held | spec.publishNotReadyAddresses | false | true | script | ConfigMap | held | false
        - 1.02 hours | prod | history-shop | Service | redis | spec.type | ClusterIP | LoadBalancer | kubectl-edit | ConfigMap | gap | false
        - 1.09 hours | prod | history-shop | Service | old | spec.publishNotReadyAddresses | false | true | kubectl-edit | none | open | false
        - 11.1 hours | prod | history-shop | Service | old | spec.type | ClusterIP | NodePort | kubectl-edit | none | open | true
      Firing alerts:
        - Cluster | Namespace | Kind | Name | Severity | Alert | Field
        - stage | Not reporting | - | - | - | - | -
        - stage | - | - | - | critical | DriftwardenAbsent | -
        - prod | history-shop | Service | redis | critical | DriftwardenServiceExposed | spec.type
        - prod | history-pay | Service | web | warning | DriftwardenChangeReverted | spec.type
        - prod | history-shop | Service | old | warning | DriftwardenDriftPersists | spec.publishNotReadyAddresses
        - prod | history-shop | Service | redis | warning | DriftwardenDriftPersists | spec.type
        - prod | history-shop | Service | gone | warning | DriftwardenObjectMissing | missing
        - prod | history-shop | Service | old | warning | DriftwardenPreexistingExposure | spec.type
        - prod | history-shop | Service | relic | warning | DriftwardenPreexistingExposure | spec.type
        - prod | history-pay | Service | held | warning | DriftwardenReconcileGap | spec.publishNotReadyAddresses
        - prod | history-shop | Service | redis | warning | DriftwardenReconcileGap | spec.type
        - prod | history-pay | Service | held | warning | DriftwardenRevertHeld | spec.publishNotReadyAddresses
      Drifted objects by state: [gap | 1, held | 1, nothing | 0, open | 2]
      New drift by field: [missing | 1, nothing | 0, spec.publishNotReadyAddresses | 4, spec.type | 10]
      Reverts by result: [nothing | 0, reverted | 3]
      Reverts: &reverts
        - When | Cluster | Namespace | Kind | Name | Field | Expected | Actual | Changed by
        - "- | stage | Not reporting | - | - | - | - | - | -"
        - a few seconds ago | prod | history-pay | Service | web | spec.type | ClusterIP | NodePort | kubectl-edit
        - an hour ago | prod | history-pay | Service | web | spec.type | ClusterIP | NodePort | kubectl-edit
        - an hour ago | prod | history-pay | Service | web | spec.publishNotReadyAddresses | false | true | k9s
        - an hour ago | prod | history-pay | Service | web | spec.type | ClusterIP | NodePort | kubectl-edit
      Held reverts:
        - Cluster | Namespace | Kind | Name | Reason
        - stage | Not reporting | - | - | -
        - prod | history-pay | Service | held | not-an-editor
      Pauses:
        - Ends | Cluster | Namespace | Kind | Name
        - "- | stage | Not reporting | - | -"
        - in an hour | prod | history-pay | Service | calm
      Undeclared objects:
        - Age | Cluster | Namespace | Kind | Name | Changed by | Exposed | Pre-install
        - "- | stage | Not reporting | - | - | - | - | -"
        - 11.1 hours | prod | history-shop | Service | relic | kubectl-expose | true | true
      New exposures by cause: [deploy | 1, drift | 10, nothing | 0, undeclared | 1]
      Deletions by kind: [Service | 1, nothing | 0]
      Mode by namespace:
        - Cluster | Namespace | Mode
        - stage | Not reporting | -
        - prod | history-shop | audit
        - prod | history-pay | revert
      Objects by source of intent:
        - Objects | Source | Kind
        - "- | Not reporting | -"
        - 4 | annotation | Service
        - 4 | baseline | Service
        - 1 | none | Service
      "Annotation: Reverts": &marks [Service history-pay/web, Service history-pay/web, Service history-pay/web]

    driftwarden-object:
      Not reporting: ["1"]
      Drifted fields: ["0"]
      Exposing fields: ["0"]
      Reverted: ["3"]
      What is drifted now: &stage-alone [For | Cluster | Namespace, "- | stage | Not reporting"]
      Which Services are exposed: *stage-alone
      When each field was drifted: [nothing | 0]
      When each field exposed it: [nothing | 0]
      Firing alerts:
        - Cluster | Namespace | Kind | Name | Severity | Alert | Field
        - stage | Not reporting | - | - | - | - | -
        - prod | history-pay | Service | web | warning | DriftwardenChangeReverted | spec.type
      Reverts: *reverts
      Held reverts: [Cluster | Namespace, stage | Not reporting]
      Pauses: [Ends | Cluster | Namespace, "- | stage | Not reporting"]
      Undeclared objects: [Age | Cluster | Namespace, "- | stage | Not reporting"]
      "Annotation: Reverts": *marks

    driftwarden-reconciliation:
      Not reporting: ["1"]
      Open gaps: ["2"]
      Healed: ["5"]
      Heal rate: [71.4%]
      Median time to heal: ["*s"]
      Reconcile gaps:
        - For | Cluster | Namespace | Kind | Name | Owner | Field | Expected | Actual | Changed by | Pre-install
        - "- | stage | Not reporting | - | - | - | - | - | - | - | -"
        - 57.3 mins | prod | history-pay | Service | held | ConfigMap | spec.publishNotReadyAddresses | false | true | script | false
        - 1.02 hours | prod | history-shop | Service | redis | ConfigMap | spec.type | ClusterIP | LoadBalancer | kubectl-edit | false
      Healed for one variant, but not for this one:
        - Drifts | Owner | Variant | Kind | Field
        - "- | Not reporting | - | - | -"
        - 1 | ConfigMap | redis | Service | spec.type
      What each owner heals:
        - Owner, kind, field and variant | Healed | Never
        - ConfigMap Service spec.publishNotReadyAddresses held | - | 1
        - ConfigMap Service spec.type mysql | 5 | -
        - ConfigMap Service spec.type redis | - | 1
        - Not reporting | - | -
      Heal rate by owner: [Healed | Owner, "- | Not reporting", 71.4% | ConfigMap]
      Median time to heal by owner: [Median | Owner, "- | Not reporting", "*s | ConfigMap"]
      95th percentile time to heal by owner: [95th percentile | Owner, "- | Not reporting", "*s | ConfigMap"]
      Gaps by owner: [ConfigMap | 2, nothing | 0]
      How drift ended: [healed | 5, nothing | 0, reverted | 3, undone | 1]
      Drift by owner and field:
        - Drifts | Owner | Field
        - "- | Not reporting | -"
        - 6 | ConfigMap | spec.type
        - 1 | ConfigMap | spec.publishNotReadyAddresses
      "Annotation: Reverts": *marks

    driftwarden-health:
      Not reporting: ["1"]
      Ready replicas: ["1"]
      Without a leader: ["0"]
      Stale watches: ["0"]
      Unreadable intent: ["0"]
      Broken configuration: ["0"]
      Objects without series: ["0"]
      Replicas:
        - Leader | Cluster | Job | Instance | Version
        - "- | stage | Not reporting | - | -"
        - 1 | prod | driftwarden | b | *
      Leadership: [prod a | 1, prod b | 1, stage c | 1]
      Firing alerts: [Cluster | Namespace | Severity | Alert, stage | Not reporting | - | -, stage | - | critical | DriftwardenAbsent]
      Time since a watch last heard:
        - prod ConfigMap | *
        - prod baselines | *
        - prod configmaps | *
        - prod drifts | *
        - prod horizontalpodautoscalers | *
        - prod namespaces | *
        - prod secrets | *
        - prod services | *
        - stage ConfigMap | *
        - stage baselines | *
        - stage configmaps | *
        - stage drifts | *
        - stage horizontalpodautoscalers | *
        - stage namespaces | *
        - stage secrets | *
        - stage services | *
      Time since the manifests were read: [prod driftwarden | *]
      Errors a minute: [database | 0, decode | 0, event | *, forbidden | 0, history | *, lease | *, log | 0, record | *, watch | *]
      Reverts waiting: &idle [prod driftwarden | 0, stage driftwarden | 0]
      Records waiting: *idle
      Events dropped a minute: [prod driftwarden | *, stage driftwarden | 0]
      Memory: [prod a | ???????*, prod b | ???????*, stage c | ???????*]
      CPU: [prod a | 0.0*, prod b | 0.0*, stage c | 0.0*]
      "Annotation: Reverts": *marks

# Prod alone, during its outage.
- minute: 35.17
  variables: [cluster=prod, kind=Service, name=redis]
  shows:
    driftwarden-overview:
      Not reporting: ["1"]
      Drifted now: [Not reporting]
      Exposed: [Not reporting]
      Covered: [Not reporting]
      Reverted: ["2"]
      What is drifted now: [For | Cluster | Namespace, "- | prod | Not reporting"]
      Held reverts: [Cluster | Namespace, prod | Not reporting]
    driftwarden-health:
      Without a leader: ["1"]
      Ready replicas: ["0"]

# Before Prometheus has scraped anything.
- minute: -5
  variables: [kind=Service, name=redis]
  shows:
    driftwarden-overview:
      Not reporting: ["1"]
      Reverted: [Not reporting]
      Held reverts: [Namespace, Not reporting]
      Reverts by result: [Not reporting]

# One namespace, while both clusters report.
- minute: 15.17
  variables: [namespace=history-shop, kind=Service, name=side]
  shows:
    driftwarden-overview:
      Not reporting: ["0"]
      Exposed: ["4"]
      Reverted: ["0"]
      Held reverts: [Nothing is held]
      "Annotation: Reverts": []
    driftwarden-object:
      Exposing fields: ["1"]
      What is drifted now: [Nothing is drifted]
      When each field exposed it: [nothing | 0, spec.type | 1]
      Which Services are exposed:
        - For | Cluster | Namespace | Kind | Name | Field | Expected | Actual | Changed by | Cause | Pre-install
        - 3.33 mins | prod | history-shop | Service | side | spec.type | (unset) | LoadBalancer | kubectl-expose | undeclared | false
    driftwarden-reconciliation:
      Heal rate: [0%]
      Median time to heal: ["*s"]
