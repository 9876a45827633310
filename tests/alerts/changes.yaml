# What an alert says of a change, and when a page ends. The clock starts at 0, so a timestamp of 300 is minute 5.
rule_files: [../../deploy/helm/driftwarden/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a page gives the values, the command and the time, and outlasts an outage by no more than an hour
    interval: 1m
    input_series:
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="redis", field="spec.ports", path="spec.ports[admin]", actor="k9s", user="oncall", expected="(unset)", actual="9000/TCP", cause="drift", preexisting="false"}'
        values: '_ 50x9 stale'
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="deployed", field="spec.type", actor="helm", cause="deploy", preexisting="false"}'
        values: '_ 50x9 stale'
      - series: 'driftwarden_leader{job="driftwarden", instance="a"}'
        values: '1x10 0x70'
      - series: 'driftwarden_ready{job="driftwarden", instance="a"}'
        values: '1x10 0x70'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 1m, exp_alerts: []}
      - alertname: DriftwardenServiceExposed
        eval_time: 2m
        exp_alerts: &page
          - exp_labels: {severity: critical, kind: Service, namespace: db, name: redis, field: spec.ports, path: "spec.ports[admin]", actor: k9s, user: oncall, expected: (unset), actual: 9000/TCP, cause: drift}
            exp_annotations:
              summary: A Service has been opened to the outside.
              description: "Service db/redis: spec.ports[admin] was changed from (unset) to 9000/TCP by oncall with k9s, which lets it be reached from outside. Run: driftwarden revert service/redis -n db"
              command: driftwarden revert service/redis -n db
              dashboard_url: /d/driftwarden-object?var-namespace=db&var-kind=Service&var-name=redis&from=-850000&to=now
              runbook_url: docs/runbook.md#driftwardenserviceexposed
      - {alertname: DriftwardenServiceExposed, eval_time: 69m, exp_alerts: *page}
      - {alertname: DriftwardenServiceExposed, eval_time: 74m, exp_alerts: []}

  - name: an outage brings back no page that had ended, and starts none
    interval: 1m
    input_series:
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="ended", field="spec.type", actor="k9s", cause="drift", preexisting="false"}'
        values: '0x4 stale'
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="young", field="spec.type", actor="k9s", cause="drift", preexisting="false"}'
        values: '_x10 590 stale'
      - series: 'driftwarden_leader{job="driftwarden", instance="a"}'
        values: '1x10 0x9'
      - series: 'driftwarden_ready{job="driftwarden", instance="a"}'
        values: '1x10 0x9'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 8m, exp_alerts: []}
      - {alertname: DriftwardenServiceExposed, eval_time: 15m, exp_alerts: []}

  - name: a page ends with its exposure while some other watch is stale
    interval: 1m
    input_series:
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="redis", field="spec.type", actor="k9s", cause="drift", preexisting="false"}'
        values: '0x4 stale'
      - series: 'driftwarden_leader{job="driftwarden", instance="a"}'
        values: '1x10'
      - series: 'driftwarden_ready{job="driftwarden", instance="a"}'
        values: '0x10'
      - series: 'driftwarden_objects{job="driftwarden", instance="a", kind="Service", namespace="db", source="helm"}'
        values: '1x10'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 8m, exp_alerts: []}

  - name: an exposure is as old as its last scrape showed it
    interval: 2m
    input_series:
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="redis", field="spec.type", actor="k9s", cause="drift", preexisting="false"}'
        values: '_ 110 stale'
    alert_rule_test:
      - {alertname: DriftwardenServiceExposed, eval_time: 3m, exp_alerts: []}

  - name: an undeclared Service pages if it is new, and warns if not
    interval: 1m
    input_series:
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="db", name="new", field="spec.type", actor="kubectl-expose", expected="(unset)", actual="LoadBalancer", cause="undeclared", preexisting="false"}'
        values: '10x9'
      - series: 'driftwarden_exposure_start_timestamp_seconds{job="driftwarden", cluster="prod", kind="Service", namespace="db", name="old", field="spec.externalIPs", actor="kubectl-create", cause="undeclared", preexisting="true"}'
        values: '_ 10x8'
    alert_rule_test:
      - alertname: DriftwardenServiceExposed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: prod, kind: Service, namespace: db, name: new, field: spec.type, actor: kubectl-expose, expected: (unset), actual: LoadBalancer, cause: undeclared}
            exp_annotations:
              summary: A Service has been opened to the outside.
              description: "Service db/new in cluster prod: nothing declares it, and spec.type was set to LoadBalancer by kubectl-expose, which lets it be reached from outside. Run: kubectl patch service/new -n db -p '{\"spec\":{\"type\":\"ClusterIP\"}}'"
              command: kubectl patch service/new -n db -p '{"spec":{"type":"ClusterIP"}}'
              dashboard_url: /d/driftwarden-object?var-namespace=db&var-kind=Service&var-name=new&var-cluster=prod&from=-890000&to=now
              runbook_url: docs/runbook.md#driftwardenserviceexposed
      - {alertname: DriftwardenPreexistingExposure, eval_time: 0m, exp_alerts: []}
      - alertname: DriftwardenPreexistingExposure
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, kind: Service, namespace: db, name: old, field: spec.externalIPs, actor: kubectl-create, cause: undeclared}
            exp_annotations:
              summary: A Service was open to the outside before driftwarden was installed.
              description: "Service db/old in cluster prod: nothing declares it, and spec.externalIPs was set by kubectl-create, before the install. That lets it be reached from outside. Run: driftwarden explain service/old -n db"
              command: driftwarden explain service/old -n db
              dashboard_url: /d/driftwarden-object?var-namespace=db&var-kind=Service&var-name=old&var-cluster=prod&from=now-3h&to=now
              runbook_url: docs/runbook.md#driftwardenpreexistingexposure

  - name: a deleted object, but not one that is yet to be deployed
    interval: 1m
    input_series:
      - series: 'driftwarden_field_start_timestamp_seconds{job="driftwarden", kind="HorizontalPodAutoscaler", namespace="db", name="gone", field="missing", actor="unknown", preexisting="false"}'
        values: '10x9'
      - series: 'driftwarden_drifted{job="driftwarden", kind="HorizontalPodAutoscaler", namespace="db", name="gone", field="missing", actor="unknown", state="open"}'
        values: '1x9'
      - series: 'driftwarden_field_start_timestamp_seconds{job="driftwarden", kind="Service", namespace="db", name="coming", field="missing", actor="unknown", preexisting="false"}'
        values: '10x9'
      - series: 'driftwarden_drifted{job="driftwarden", kind="Service", namespace="db", name="coming", field="missing", actor="unknown", state="unapplied"}'
        values: '1x9'
    alert_rule_test:
      - {alertname: DriftwardenObjectMissing, eval_time: 1m, exp_alerts: []}
      - alertname: DriftwardenObjectMissing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, kind: HorizontalPodAutoscaler, namespace: db, name: gone, field: missing, actor: unknown}
            exp_annotations:
              summary: A declared object was deleted.
              description: "HorizontalPodAutoscaler db/gone: it was deleted, and its source says that it must exist. Run: driftwarden revert horizontalpodautoscaler/gone -n db"
              command: driftwarden revert horizontalpodautoscaler/gone -n db
              dashboard_url: /d/driftwarden-object?var-namespace=db&var-kind=HorizontalPodAutoscaler&var-name=gone&from=-890000&to=now
              runbook_url: docs/runbook.md#driftwardenobjectmissing
