# Alerts on reverts. The clock starts at 0, so a timestamp of 300 is minute 5.
# The series are those of release 0.1.0, on which the rules must keep working. changes.yaml has the later ones.
rule_files: [../../deploy/helm/driftwarden/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the very first revert alerts, though its counter is born at 1 and never rises
    interval: 1m
    input_series:
      - series: 'driftwarden_reverts_total{job="driftwarden", cluster="prod", kind="Service", namespace="shop", result="reverted"}'
        values: '_x5 1x60'
      - series: 'driftwarden_last_revert_info{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '_x5 1x60'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web"}'
        values: '_x5 300x60'
    alert_rule_test:
      - {alertname: DriftwardenChangeReverted, eval_time: 4m, exp_alerts: []}
      - alertname: DriftwardenChangeReverted
        eval_time: 5m
        exp_alerts: &change-reverted
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: A change was reverted.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, and driftwarden reverted that. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-600000&to=now
              runbook_url: docs/runbook.md#driftwardenchangereverted
      - alertname: DriftwardenChangeReverted
        eval_time: 19m
        exp_alerts: *change-reverted
      - {alertname: DriftwardenChangeReverted, eval_time: 23m, exp_alerts: []} # the series stay for an hour, the alert does not

  - name: a revert that only the next leader got to export alerts
    interval: 1m
    input_series:
      - series: 'driftwarden_last_revert_info{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", instance="b"}'
        values: '_x8 1x20'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", instance="b"}'
        values: '_x8 300x20'
    alert_rule_test:
      - {alertname: DriftwardenChangeReverted, eval_time: 7m, exp_alerts: []}
      - alertname: DriftwardenChangeReverted
        eval_time: 8m
        exp_alerts: *change-reverted

  - name: a failover neither resolves the alert nor doubles it
    interval: 1m
    input_series:
      - series: 'driftwarden_last_revert_info{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", instance="a"}'
        values: '1x3 stale'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", instance="a"}'
        values: '300x3 stale'
      - series: 'driftwarden_last_revert_info{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", instance="b"}'
        values: '_x5 1x9'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", instance="b"}'
        values: '_x5 300x9'
      - series: 'driftwarden_last_revert_info{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", instance="c"}'
        values: '_x7 1 stale'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", instance="c"}'
        values: '_x7 300 stale'
    alert_rule_test:
      - alertname: DriftwardenChangeReverted
        eval_time: 4m # nobody leads
        exp_alerts: *change-reverted
      - alertname: DriftwardenChangeReverted
        eval_time: 5m
        exp_alerts: *change-reverted
      - alertname: DriftwardenChangeReverted
        eval_time: 7m # two leaders' scrapes overlap
        exp_alerts: *change-reverted

  - name: a restart does not announce an old revert again
    interval: 1m
    input_series:
      - series: 'driftwarden_last_revert_info{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '_x40 1x9'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web"}'
        values: '_x40 60x9'
    alert_rule_test:
      - {alertname: DriftwardenChangeReverted, eval_time: 41m, exp_alerts: []}

  - name: the cluster is named from an external label
    interval: 1m
    external_labels: {cluster: edge}
    input_series:
      - series: 'driftwarden_last_revert_info{job="driftwarden", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '1x9'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", kind="Service", namespace="shop", name="web"}'
        values: '0x9'
    alert_rule_test:
      - alertname: DriftwardenChangeReverted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: A change was reverted.
              description: "Service shop/web in cluster edge: spec.type was changed by kubectl-edit, and driftwarden reverted that. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenchangereverted

  - name: with no cluster label, none is named
    interval: 1m
    input_series:
      - series: 'driftwarden_last_revert_info{job="driftwarden", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '1x9'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="driftwarden", kind="Service", namespace="shop", name="web"}'
        values: '0x9'
    alert_rule_test:
      - alertname: DriftwardenChangeReverted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: A change was reverted.
              description: "Service shop/web: spec.type was changed by kubectl-edit, and driftwarden reverted that. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenchangereverted

  - name: another installation's revert is left to its own rules
    interval: 1m
    input_series:
      - series: 'driftwarden_last_revert_info{job="other", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '1x9'
      - series: 'driftwarden_last_revert_timestamp_seconds{job="other", cluster="prod", kind="Service", namespace="shop", name="web"}'
        values: '0x9'
    alert_rule_test:
      - {alertname: DriftwardenChangeReverted, eval_time: 1m, exp_alerts: []}

  - name: a refused revert
    interval: 1m
    input_series:
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="held"}'
        values: '1x20'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x20'
      - series: 'driftwarden_namespace_mode{job="driftwarden", cluster="prod", namespace="shop", mode="revert"}'
        values: '1x60'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", reason="failed"}'
        values: '_x2 1x16 stale'
    alert_rule_test:
      - {alertname: DriftwardenRevertFailed, eval_time: 1m, exp_alerts: []}
      - alertname: DriftwardenRevertFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: A revert was refused.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, and the API server refuses to revert that. Run: kubectl events -n shop --for service/web"
              command: kubectl events -n shop --for service/web
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenrevertfailed
      - {alertname: DriftwardenRevertSuspended, eval_time: 2m, exp_alerts: []}
      - {alertname: DriftwardenRevertHeld, eval_time: 17m, exp_alerts: []}
      - {alertname: DriftwardenRevertFailed, eval_time: 23m, exp_alerts: []}

  - name: a fight
    interval: 1m
    input_series:
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="held"}'
        values: '1x20'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", reason="suspended"}'
        values: '_x2 1x9 stale'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x12 stale'
    alert_rule_test:
      - {alertname: DriftwardenRevertSuspended, eval_time: 1m, exp_alerts: []}
      - alertname: DriftwardenRevertSuspended
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: Reverts stopped because something keeps changing the object back.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit after each revert, so reverts are suspended. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenrevertsuspended
      - {alertname: DriftwardenRevertFailed, eval_time: 2m, exp_alerts: []}
      - {alertname: DriftwardenRevertSuspended, eval_time: 16m, exp_alerts: []}

  - name: an immutable field, where reverts are on
    interval: 1m
    input_series:
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="blocked"}'
        values: '1x9'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x9'
      - series: 'driftwarden_namespace_mode{job="driftwarden", cluster="prod", namespace="shop", mode="revert"}'
        values: '1x60'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="audited", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="blocked"}'
        values: '1x9'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="audited", name="web", preexisting="false"}'
        values: '0x9'
      - series: 'driftwarden_namespace_mode{job="driftwarden", cluster="prod", namespace="audited", mode="audit"}'
        values: '1x60'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="old", field="spec.type", actor="kubectl-edit", owner_kind="none", state="blocked"}'
        values: '1x9'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="old", preexisting="true"}'
        values: '0x9'
    alert_rule_test:
      - {alertname: DriftwardenRevertBlocked, eval_time: 5m, exp_alerts: []}
      - alertname: DriftwardenRevertBlocked
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: Drift cannot be reverted because the field is immutable.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, and that cannot be restored in place. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenrevertblocked

  - name: a guard's hold, unless it is a pause or the drift predates the install
    interval: 1m
    input_series:
      - series: 'driftwarden_namespace_mode{job="driftwarden", cluster="prod", namespace="shop", mode="revert"}'
        values: '1x60'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="held"}'
        values: '1x20'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x20'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", reason="not-an-editor", instance="a"}'
        values: '1x20'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", reason="not-an-editor", instance="b"}'
        values: '1x20'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="paused", field="spec.type", actor="kubectl-edit", owner_kind="none", state="held"}'
        values: '1x20'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="paused", preexisting="false"}'
        values: '0x20'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="paused", reason="paused"}'
        values: '1x20'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="old", field="spec.type", actor="kubectl-edit", owner_kind="none", state="held"}'
        values: '1x20'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="old", preexisting="true"}'
        values: '0x20'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="old", reason="too-old"}'
        values: '1x20'
    alert_rule_test:
      - {alertname: DriftwardenRevertHeld, eval_time: 15m, exp_alerts: []}
      - alertname: DriftwardenRevertHeld
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit, reason: not-an-editor}
            exp_annotations:
              summary: A guard is holding a revert back.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, and that is not being reverted (not-an-editor). Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenrevertheld

  - name: a hold in a dry run
    interval: 1m
    input_series:
      - series: 'driftwarden_namespace_mode{job="driftwarden", cluster="prod", namespace="shop", mode="dry-run"}'
        values: '1x60'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="held"}'
        values: '1x20'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x20'
      - series: 'driftwarden_revert_held{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", reason="deploy"}'
        values: '1x20'
    alert_rule_test:
      - {alertname: DriftwardenRevertHeld, eval_time: 20m, exp_alerts: []}
