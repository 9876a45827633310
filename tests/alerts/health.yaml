# Alerts on the daemon itself.
rule_files: [../../deploy/helm/driftwarden/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the last replica goes
    interval: 1m
    external_labels: {cluster: prod}
    input_series:
      - series: 'driftwarden_build_info{job="driftwarden", cluster="prod", namespace="driftwarden", instance="a"}'
        values: '1x2 stale'
      - series: 'driftwarden_build_info{job="driftwarden", cluster="prod", namespace="driftwarden", instance="b"}'
        values: '1x9 stale'
    alert_rule_test:
      - {alertname: DriftwardenAbsent, eval_time: 9m, exp_alerts: []}
      - {alertname: DriftwardenAbsent, eval_time: 14m, exp_alerts: []}
      - alertname: DriftwardenAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: prod, job: driftwarden}
            exp_annotations:
              summary: driftwarden is not running, or not scraped.
              description: "driftwarden in cluster prod: no replica is being scraped, so nothing new can raise an alert there."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenabsent

  - name: no replica has ever been scraped
    interval: 1m
    external_labels: {cluster: prod}
    alert_rule_test:
      - alertname: DriftwardenAbsent
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: driftwarden}
            exp_annotations:
              summary: driftwarden is not running, or not scraped.
              description: "driftwarden in cluster prod: no replica is being scraped, so nothing new can raise an alert there."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now
              runbook_url: docs/runbook.md#driftwardenabsent

  - name: an outage is one alert for a daemon that needs no Lease
    interval: 1m
    input_series:
      - series: 'driftwarden_leader{job="driftwarden", namespace="driftwarden", instance="a"}'
        values: '1x30'
      - series: 'driftwarden_watch_up{job="driftwarden", namespace="driftwarden", instance="a", resource="services"}'
        values: '0x30'
      - series: 'driftwarden_watch_up{job="driftwarden", namespace="driftwarden", instance="a", resource="namespaces"}'
        values: '0x30'
      - series: 'driftwarden_errors_total{job="driftwarden", namespace="driftwarden", instance="a", component="record"}'
        values: '0+5x30'
    alert_rule_test:
      - {alertname: DriftwardenWritesFailing, eval_time: 30m, exp_alerts: []}
      - {alertname: DriftwardenWatchStale, eval_time: 30m, exp_alerts: []}
      - {alertname: DriftwardenLeaderCutOff, eval_time: 4m, exp_alerts: []}
      - alertname: DriftwardenLeaderCutOff
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: driftwarden, job: driftwarden}
            exp_annotations:
              summary: The leader has lost contact with the API server.
              description: "driftwarden: the leader has no watch left, so drift is neither reported nor reverted."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now
              runbook_url: docs/runbook.md#driftwardenleadercutoff

  - name: a standby that has lost every watch is one warning
    interval: 1m
    input_series:
      - series: 'driftwarden_watch_up{job="driftwarden", namespace="driftwarden", instance="a", resource="services"}'
        values: '0x9'
      - series: 'driftwarden_watch_up{job="driftwarden", namespace="driftwarden", instance="a", resource="namespaces"}'
        values: '0x9'
    alert_rule_test:
      - alertname: DriftwardenWatchStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: driftwarden, job: driftwarden, instance: a}
            exp_annotations:
              summary: A watch has lost contact with the API server.
              description: "driftwarden: every watch on a is stale."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now
              runbook_url: docs/runbook.md#driftwardenwatchstale

  - name: nobody takes the Lease over
    interval: 1m
    input_series:
      - series: 'driftwarden_leader{job="driftwarden", cluster="prod", namespace="driftwarden", instance="a"}'
        values: '1x9 0x9'
      - series: 'driftwarden_leader{job="driftwarden", cluster="prod", namespace="driftwarden", instance="b"}'
        values: '0x19'
    alert_rule_test:
      - {alertname: DriftwardenNoLeader, eval_time: 9m, exp_alerts: []} # a standby is not a fault
      - {alertname: DriftwardenNoLeader, eval_time: 14m, exp_alerts: []}
      - alertname: DriftwardenNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: prod, namespace: driftwarden, job: driftwarden}
            exp_annotations:
              summary: No replica leads.
              description: "driftwarden in cluster prod: no replica holds the Lease, so drift is neither reported nor reverted."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardennoleader

  - name: one replica's watch goes stale
    interval: 1m
    input_series:
      - series: 'driftwarden_watch_up{job="driftwarden", cluster="prod", namespace="driftwarden", instance="a", resource="services"}'
        values: '1 0x9'
      - series: 'driftwarden_watch_up{job="driftwarden", cluster="prod", namespace="driftwarden", instance="a", resource="namespaces"}'
        values: '1x10'
      - series: 'driftwarden_watch_up{job="driftwarden", cluster="prod", namespace="driftwarden", instance="b", resource="services"}'
        values: '1 0 0 1x9'
    alert_rule_test:
      - {alertname: DriftwardenWatchStale, eval_time: 5m, exp_alerts: []}
      - alertname: DriftwardenWatchStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, namespace: driftwarden, job: driftwarden, instance: a, resource: services}
            exp_annotations:
              summary: A watch has lost contact with the API server.
              description: "driftwarden in cluster prod: the watch of services on a is stale."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenwatchstale

  - name: a manifest stays broken
    interval: 1m
    input_series:
      - series: 'driftwarden_intent_errors{job="driftwarden", cluster="prod", namespace="driftwarden", source="manifest"}'
        values: '0 2x20'
      - series: 'driftwarden_intent_errors{job="driftwarden", cluster="prod", namespace="driftwarden", source="helm"}'
        values: '0x21'
    alert_rule_test:
      - {alertname: DriftwardenIntentUnreadable, eval_time: 10m, exp_alerts: []}
      - alertname: DriftwardenIntentUnreadable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, namespace: driftwarden, job: driftwarden, source: manifest}
            exp_annotations:
              summary: A source of intent cannot be read.
              description: "driftwarden in cluster prod: manifest intent is unreadable, so the objects that it declares are not reverted."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenintentunreadable

  - name: the configuration breaks and is mended
    interval: 1m
    input_series:
      - series: 'driftwarden_config_valid{job="driftwarden", cluster="prod", namespace="driftwarden"}'
        values: '1 0x6 1'
    alert_rule_test:
      - {alertname: DriftwardenConfigInvalid, eval_time: 5m, exp_alerts: []}
      - alertname: DriftwardenConfigInvalid
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, namespace: driftwarden, job: driftwarden}
            exp_annotations:
              summary: The configuration file is broken.
              description: "driftwarden in cluster prod: the last good configuration is still in use, and a restarted pod will not start."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenconfiginvalid
      - {alertname: DriftwardenConfigInvalid, eval_time: 8m, exp_alerts: []}

  - name: record writes keep failing, while one lost Event passes
    interval: 1m
    input_series:
      - series: 'driftwarden_errors_total{job="driftwarden", cluster="prod", namespace="driftwarden", component="record"}'
        values: '0+1x30'
      - series: 'driftwarden_errors_total{job="driftwarden", cluster="prod", namespace="driftwarden", component="event"}'
        values: '0 1x30'
    alert_rule_test:
      - {alertname: DriftwardenWritesFailing, eval_time: 15m, exp_alerts: []}
      - alertname: DriftwardenWritesFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, namespace: driftwarden, job: driftwarden, component: record}
            exp_annotations:
              summary: Records, Events or log lines cannot be written.
              description: "driftwarden in cluster prod: record writes keep failing."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenwritesfailing

  - name: the cap on series is reached
    interval: 1m
    input_series:
      - series: 'driftwarden_series_dropped{job="driftwarden", cluster="prod", namespace="driftwarden"}'
        values: '0x9 40x9'
    alert_rule_test:
      - {alertname: DriftwardenSeriesDropped, eval_time: 14m, exp_alerts: []}
      - alertname: DriftwardenSeriesDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, namespace: driftwarden, job: driftwarden}
            exp_annotations:
              summary: Too many objects are drifted to alert on each.
              description: "driftwarden in cluster prod: 40 objects have no series of their own, so their alerts cannot fire."
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenseriesdropped

  - name: objects stay unknown
    interval: 1m
    input_series:
      - series: 'driftwarden_objects_unknown{job="driftwarden", cluster="prod", namespace="shop", kind="Service"}'
        values: '0 2x40'
      # Each of the other two clusters has an alert that says why.
      - series: 'driftwarden_objects_unknown{job="driftwarden", cluster="stale", namespace="shop", kind="Service"}'
        values: '0 2x40'
      - series: 'driftwarden_watch_up{job="driftwarden", cluster="stale", namespace="driftwarden", resource="services"}'
        values: '1 0x40'
      - series: 'driftwarden_objects_unknown{job="driftwarden", cluster="broken", namespace="shop", kind="Service"}'
        values: '0 2x40'
      - series: 'driftwarden_intent_errors{job="driftwarden", cluster="broken", namespace="driftwarden", source="helm"}'
        values: '0 1x40'
    alert_rule_test:
      - {alertname: DriftwardenObjectsUnknown, eval_time: 30m, exp_alerts: []}
      - alertname: DriftwardenObjectsUnknown
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, namespace: shop, job: driftwarden}
            exp_annotations:
              summary: Some objects are not audited.
              description: 2 objects in shop in cluster prod cannot be judged, so a change to them goes unreported.
              dashboard_url: /d/driftwarden-health?from=now-3h&to=now&var-cluster=prod
              runbook_url: docs/runbook.md#driftwardenobjectsunknown
