# Generated from the chart by scripts/generate-deploy.sh. Change it with a patch in your overlay.
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
    release: kube-prometheus-stack
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: driftwarden
      app.kubernetes.io/instance: "driftwarden"
  endpoints:
    - port: metrics
      interval: 30s
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: "driftwarden/driftwarden"}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
    release: kube-prometheus-stack
spec:
  groups:
    - name: driftwarden-drift
      rules:
      - alert: DriftwardenChangeReverted
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: driftwarden reverted a change to {{ $labels.field }} made by {{ $labels.actor
            }}.'
          runbook_url: docs/runbook.md#driftwardenchangereverted
          summary: A change was reverted.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_last_revert_info{job="driftwarden/driftwarden"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_last_revert_timestamp_seconds{job="driftwarden/driftwarden"} < 900
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenServiceExposed
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: a change to {{ $labels.field }} by {{ $labels.actor }} made it reachable
            from outside.'
          runbook_url: docs/runbook.md#driftwardenserviceexposed
          summary: Drift made a Service reachable from outside.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_exposed{job="driftwarden/driftwarden"}) == 1
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden/driftwarden", preexisting!="true"} > 60
        keep_firing_for: 2m
        labels:
          severity: critical
      - alert: DriftwardenDriftPersists
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: {{ $labels.field }}, changed by {{ $labels.actor }}, still differs from
            what was declared.'
          runbook_url: docs/runbook.md#driftwardendriftpersists
          summary: An object has been drifted for over an hour.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden/driftwarden"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden/driftwarden", preexisting!="true"} > 3600
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenReconcileGap
        annotations:
          dashboard_url: /d/driftwarden-reconciliation?var-namespace={{ $labels.namespace
            }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: its {{ $labels.owner_kind }} has not undone a change to {{ $labels.field
            }} by {{ $labels.actor }}.'
          runbook_url: docs/runbook.md#driftwardenreconcilegap
          summary: A controller is not healing its own object.
        expr: |
          max by (cluster, kind, namespace, name, field, actor, owner_kind) (driftwarden_drifted{job="driftwarden/driftwarden", state="gap"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden/driftwarden", preexisting!="true"} > 600
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenRevertFailed
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: reverting a change to {{ $labels.field }} by {{ $labels.actor }} failed.
            The RevertFailed Event has the server''s reason.'
          runbook_url: docs/runbook.md#driftwardenrevertfailed
          summary: A revert was refused.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden/driftwarden"})
          and on (cluster, kind, namespace, name)
            driftwarden_revert_held{job="driftwarden/driftwarden", reason="failed"}
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenRevertSuspended
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: {{ $labels.actor }} keeps changing {{ $labels.field }}, so reverts are
            suspended.'
          runbook_url: docs/runbook.md#driftwardenrevertsuspended
          summary: Reverts stopped because something keeps changing the object back.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden/driftwarden"})
          and on (cluster, kind, namespace, name)
            driftwarden_revert_held{job="driftwarden/driftwarden", reason="suspended"}
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenRevertBlocked
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: {{ $labels.field }}, changed by {{ $labels.actor }}, cannot be restored
            in place.'
          runbook_url: docs/runbook.md#driftwardenrevertblocked
          summary: Drift cannot be reverted because the field is immutable.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden/driftwarden", state="blocked"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden/driftwarden", preexisting!="true"} > 300
          and on (cluster, namespace)
            driftwarden_namespace_mode{job="driftwarden/driftwarden", mode="revert"} == 1
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenRevertHeld
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: a change to {{ $labels.field }} by {{ $labels.actor }} is not being reverted
            ({{ $labels.reason }}).'
          runbook_url: docs/runbook.md#driftwardenrevertheld
          summary: A guard is holding a revert back.
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden/driftwarden"})
          * on (cluster, kind, namespace, name) group_left (reason)
            topk by (cluster, kind, namespace, name) (1, driftwarden_revert_held{
              job="driftwarden/driftwarden", reason!~"failed|suspended|paused|report-only|going-away|watch-stale"
            })
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden/driftwarden", preexisting!="true"} > 900
          and on (cluster, namespace)
            driftwarden_namespace_mode{job="driftwarden/driftwarden", mode="revert"} == 1
        keep_firing_for: 2m
        labels:
          severity: warning
      - alert: DriftwardenLongPause
        annotations:
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{
            with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end
            }}: reverts are paused for more than a day.'
          runbook_url: docs/runbook.md#driftwardenlongpause
          summary: Reverts are paused for more than a day.
        expr: |
          max by (cluster, kind, namespace, name) (driftwarden_pause_until_timestamp_seconds{job="driftwarden/driftwarden"}) - time() > 86400
          or
            max by (cluster, kind, namespace, name) (driftwarden_pause_until_timestamp_seconds{job="driftwarden/driftwarden"}) - time() > 0
            and on (cluster, kind, namespace, name) driftwarden_pause_until_timestamp_seconds{job="driftwarden/driftwarden"} offset 1d
        keep_firing_for: 2m
        labels:
          severity: warning
    - name: driftwarden-health
      rules:
      - alert: DriftwardenAbsent
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: no replica is being scraped, so no other driftwarden
            alert can fire.'
          runbook_url: docs/runbook.md#driftwardenabsent
          summary: driftwarden is not running, or not scraped.
        expr: |
          absent(driftwarden_build_info{job="driftwarden/driftwarden"})
        for: 5m
        labels:
          severity: critical
      - alert: DriftwardenNoLeader
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: no replica holds the Lease, so drift is neither
            reported nor reverted.'
          runbook_url: docs/runbook.md#driftwardennoleader
          summary: No replica leads.
        expr: |
          max by (cluster, job, namespace) (driftwarden_leader{job="driftwarden/driftwarden"}) == 0
        for: 5m
        labels:
          severity: critical
      - alert: DriftwardenWatchStale
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: the watch of {{ $labels.resource }} on {{
            $labels.instance }} is stale.'
          runbook_url: docs/runbook.md#driftwardenwatchstale
          summary: A watch has lost contact with the API server.
        expr: |
          min by (cluster, job, namespace, instance, resource) (driftwarden_watch_up{job="driftwarden/driftwarden"}) == 0
        for: 5m
        labels:
          severity: warning
      - alert: DriftwardenIntentUnreadable
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: {{ $labels.source }} intent is unreadable,
            so the objects that it declares are not reverted.'
          runbook_url: docs/runbook.md#driftwardenintentunreadable
          summary: A source of intent cannot be read.
        expr: |
          max by (cluster, job, namespace, source) (driftwarden_intent_errors{job="driftwarden/driftwarden"}) > 0
        for: 10m
        labels:
          severity: warning
      - alert: DriftwardenObjectsUnknown
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $value }} objects in {{ $labels.namespace }}{{ with or $labels.cluster
            $externalLabels.cluster }} in cluster {{ . }}{{ end }} cannot be judged, so
            a change to them goes unreported.'
          runbook_url: docs/runbook.md#driftwardenobjectsunknown
          summary: Some objects are not audited.
        expr: |
          sum by (cluster, job, namespace) (driftwarden_objects_unknown{job="driftwarden/driftwarden"}) > 0
          unless on (cluster, job) (
            driftwarden_watch_up{job="driftwarden/driftwarden"} == 0 or driftwarden_intent_errors{job="driftwarden/driftwarden"} > 0
          )
        for: 30m
        labels:
          severity: warning
      - alert: DriftwardenConfigInvalid
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: the last good configuration is still in use,
            and a restarted pod will not start.'
          runbook_url: docs/runbook.md#driftwardenconfiginvalid
          summary: The configuration file is broken.
        expr: |
          min by (cluster, job, namespace) (driftwarden_config_valid{job="driftwarden/driftwarden"}) == 0
        for: 5m
        labels:
          severity: warning
      - alert: DriftwardenWritesFailing
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: {{ $labels.component }} writes keep failing.'
          runbook_url: docs/runbook.md#driftwardenwritesfailing
          summary: Records, Events or log lines cannot be written.
        expr: |
          sum by (cluster, job, namespace, component) (
            increase(driftwarden_errors_total{job="driftwarden/driftwarden", component=~"record|event|log"}[10m])
          ) > 0
        for: 15m
        labels:
          severity: warning
      - alert: DriftwardenSeriesDropped
        annotations:
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster
            }}&var-cluster={{ urlquery . }}{{ end }}
          description: '{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster
            }} in cluster {{ . }}{{ end }}: {{ $value }} objects have no series of their
            own, so their alerts cannot fire.'
          runbook_url: docs/runbook.md#driftwardenseriesdropped
          summary: Too many objects are drifted to alert on each.
        expr: |
          max by (cluster, job, namespace) (driftwarden_series_dropped{job="driftwarden/driftwarden"}) > 0
        for: 5m
        labels:
          severity: warning
