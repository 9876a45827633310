# Alerts on drift and pauses. The clock starts at 0, so a timestamp of 300 is minute 5.
# The series are those of release 0.1.0, on which the rules must keep working. changes.yaml has the later ones.
rule_files: [../../deploy/helm/driftwarden/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: drift persists, and a failover does not restart the hour
    interval: 1m
    input_series:
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="open", instance="a"}'
        values: '1x50 stale'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false", instance="a"}'
        values: '0x50 stale'
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="none", state="open", instance="b"}'
        values: '_x53 1x12 stale'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false", instance="b"}'
        values: '_x53 0x12 stale'
    alert_rule_test:
      - {alertname: DriftwardenDriftPersists, eval_time: 60m, exp_alerts: []}
      - alertname: DriftwardenDriftPersists
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: An object has been drifted for over an hour.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, and that still differs from what was declared. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardendriftpersists
      - {alertname: DriftwardenReconcileGap, eval_time: 61m, exp_alerts: []}
      - {alertname: DriftwardenDriftPersists, eval_time: 70m, exp_alerts: []}

  - name: a reconcile gap
    interval: 1m
    input_series:
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="Component", state="gap"}'
        values: '1x20'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x20'
    alert_rule_test:
      - {alertname: DriftwardenReconcileGap, eval_time: 10m, exp_alerts: []}
      - alertname: DriftwardenReconcileGap
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit, owner_kind: Component}
            exp_annotations:
              summary: A controller is not healing its own object.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, and its Component has not undone that. Run: driftwarden explain service/web -n shop"
              command: driftwarden explain service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenreconcilegap

  - name: an exposed Service pages
    interval: 1m
    input_series:
      - series: 'driftwarden_exposed{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '1x9 stale'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '0x9 stale'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 1m, exp_alerts: []}
      - alertname: DriftwardenServiceExposed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: prod, kind: Service, namespace: shop, name: web, field: spec.type, actor: kubectl-edit}
            exp_annotations:
              summary: A Service has been opened to the outside.
              description: "Service shop/web in cluster prod: spec.type was changed by kubectl-edit, which lets it be reached from outside. Run: driftwarden revert service/web -n shop"
              command: driftwarden revert service/web -n shop
              dashboard_url: /d/driftwarden-object?var-namespace=shop&var-kind=Service&var-name=web&var-cluster=prod&from=-900000&to=now
              runbook_url: docs/runbook.md#driftwardenserviceexposed
      - {alertname: DriftwardenServiceExposed, eval_time: 13m, exp_alerts: []}

  - name: an exposure that is closed within a minute does not
    interval: 1m
    input_series:
      - series: 'driftwarden_exposed{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '_ 1 stale'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="false"}'
        values: '_ 55 stale'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 1m, exp_alerts: []}
      - {alertname: DriftwardenServiceExposed, eval_time: 2m, exp_alerts: []}

  - name: drift that predates the install alerts nobody
    interval: 1m
    input_series:
      - series: 'driftwarden_drifted{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit", owner_kind="Component", state="gap"}'
        values: '1x90'
      - series: 'driftwarden_exposed{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", field="spec.type", actor="kubectl-edit"}'
        values: '1x90'
      - series: 'driftwarden_drift_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web", preexisting="true"}'
        values: '0x90'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 90m, exp_alerts: []}
      - {alertname: DriftwardenDriftPersists, eval_time: 90m, exp_alerts: []}
      - {alertname: DriftwardenReconcileGap, eval_time: 90m, exp_alerts: []}

  - name: a pause of a week
    interval: 1m
    input_series:
      - series: 'driftwarden_pause_until_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web"}'
        values: '604800x9 stale'
    alert_rule_test:
      - alertname: DriftwardenLongPause
        eval_time: 1m
        exp_alerts: &long-pause
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: shop, name: web}
            exp_annotations:
              summary: Reverts are paused for more than a day.
              description: "Service shop/web in cluster prod: reverts are paused for more than a day. Run: driftwarden resume service/web -n shop"
              command: driftwarden resume service/web -n shop
              dashboard_url: /d/driftwarden-overview?var-namespace=shop&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenlongpause
      - {alertname: DriftwardenLongPause, eval_time: 13m, exp_alerts: []}

  - name: a pause of two hours that is renewed for a day
    interval: 1m
    input_series:
      - series: 'driftwarden_pause_until_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="shop", name="web"}'
        values: '7200+60x1450'
    alert_rule_test:
      - {alertname: DriftwardenLongPause, eval_time: 1m, exp_alerts: []}
      - {alertname: DriftwardenLongPause, eval_time: 23h59m, exp_alerts: []}
      - alertname: DriftwardenLongPause
        eval_time: 24h1m
        exp_alerts: *long-pause
