# The one source of the alert rules. Prometheus 2.42 or later loads it as it is, given a scrape job named driftwarden
# with honor_labels. The chart swaps that job for its own and completes the links.
#
# Alerts on an object must outlast a failover, during which nobody exports its series. So they drop the replica's labels,
# take ages from stored timestamps instead of `for`, and keep firing for two minutes.
groups:
  - name: driftwarden-drift
    rules:
      # Not increase() of the counter: that misses a series born at 1, and so the first revert after every restart.
      - alert: DriftwardenChangeReverted
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_last_revert_info{job="driftwarden"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_last_revert_timestamp_seconds{job="driftwarden"} < 900
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: A change was reverted.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            driftwarden reverted a change to {{ $labels.field }} made by {{ $labels.actor }}.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenchangereverted

      # The minute lets an owner or a revert close it first.
      - alert: DriftwardenServiceExposed
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_exposed{job="driftwarden"}) == 1
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"} > 60
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: Drift made a Service reachable from outside.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            a change to {{ $labels.field }} by {{ $labels.actor }} made it reachable from outside.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenserviceexposed

      - alert: DriftwardenDriftPersists
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"} > 3600
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: An object has been drifted for over an hour.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            {{ $labels.field }}, changed by {{ $labels.actor }}, still differs from what was declared.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardendriftpersists

      - alert: DriftwardenReconcileGap
        expr: |
          max by (cluster, kind, namespace, name, field, actor, owner_kind) (driftwarden_drifted{job="driftwarden", state="gap"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"} > 600
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: A controller is not healing its own object.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            its {{ $labels.owner_kind }} has not undone a change to {{ $labels.field }} by {{ $labels.actor }}.
          dashboard_url: /d/driftwarden-reconciliation?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenreconcilegap

      - alert: DriftwardenRevertFailed
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
          and on (cluster, kind, namespace, name)
            driftwarden_revert_held{job="driftwarden", reason="failed"}
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: A revert was refused.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            reverting a change to {{ $labels.field }} by {{ $labels.actor }} failed.
            The RevertFailed Event has the server's reason.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenrevertfailed

      - alert: DriftwardenRevertSuspended
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
          and on (cluster, kind, namespace, name)
            driftwarden_revert_held{job="driftwarden", reason="suspended"}
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Reverts stopped because something keeps changing the object back.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            {{ $labels.actor }} keeps changing {{ $labels.field }}, so reverts are suspended.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenrevertsuspended

      - alert: DriftwardenRevertBlocked
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden", state="blocked"})
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"} > 300
          and on (cluster, namespace)
            driftwarden_namespace_mode{job="driftwarden", mode="revert"} == 1
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Drift cannot be reverted because the field is immutable.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            {{ $labels.field }}, changed by {{ $labels.actor }}, cannot be restored in place.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenrevertblocked

      # The reasons left out are deliberate, or have an alert of their own. topk keeps the join one-to-one while an
      # old and a new leader overlap.
      - alert: DriftwardenRevertHeld
        expr: |
          max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
          * on (cluster, kind, namespace, name) group_left (reason)
            topk by (cluster, kind, namespace, name) (1, driftwarden_revert_held{
              job="driftwarden", reason!~"failed|suspended|paused|report-only|going-away|watch-stale"
            })
          and on (cluster, kind, namespace, name)
            time() - driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"} > 900
          and on (cluster, namespace)
            driftwarden_namespace_mode{job="driftwarden", mode="revert"} == 1
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: A guard is holding a revert back.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            a change to {{ $labels.field }} by {{ $labels.actor }} is not being reverted ({{ $labels.reason }}).
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenrevertheld

      # The second half catches a short pause that keeps being renewed.
      - alert: DriftwardenLongPause
        expr: |
          max by (cluster, kind, namespace, name) (driftwarden_pause_until_timestamp_seconds{job="driftwarden"}) - time() > 86400
          or
            max by (cluster, kind, namespace, name) (driftwarden_pause_until_timestamp_seconds{job="driftwarden"}) - time() > 0
            and on (cluster, kind, namespace, name) driftwarden_pause_until_timestamp_seconds{job="driftwarden"} offset 1d
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Reverts are paused for more than a day.
          description: >-
            {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            reverts are paused for more than a day.
          dashboard_url: /d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenlongpause

  - name: driftwarden-health
    rules:
      - alert: DriftwardenAbsent
        expr: |
          absent(driftwarden_build_info{job="driftwarden"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: driftwarden is not running, or not scraped.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            no replica is being scraped, so no other driftwarden alert can fire.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenabsent

      - alert: DriftwardenNoLeader
        expr: |
          max by (cluster, job, namespace) (driftwarden_leader{job="driftwarden"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica leads.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            no replica holds the Lease, so drift is neither reported nor reverted.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardennoleader

      - alert: DriftwardenWatchStale
        expr: |
          min by (cluster, job, namespace, instance, resource) (driftwarden_watch_up{job="driftwarden"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A watch has lost contact with the API server.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            the watch of {{ $labels.resource }} on {{ $labels.instance }} is stale.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenwatchstale

      - alert: DriftwardenIntentUnreadable
        expr: |
          max by (cluster, job, namespace, source) (driftwarden_intent_errors{job="driftwarden"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A source of intent cannot be read.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            {{ $labels.source }} intent is unreadable, so the objects that it declares are not reverted.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenintentunreadable

      - alert: DriftwardenObjectsUnknown
        expr: |
          sum by (cluster, job, namespace) (driftwarden_objects_unknown{job="driftwarden"}) > 0
          unless on (cluster, job) (
            driftwarden_watch_up{job="driftwarden"} == 0 or driftwarden_intent_errors{job="driftwarden"} > 0
          )
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Some objects are not audited.
          description: >-
            {{ $value }} objects in {{ $labels.namespace }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}
            cannot be judged, so a change to them goes unreported.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenobjectsunknown

      - alert: DriftwardenConfigInvalid
        expr: |
          min by (cluster, job, namespace) (driftwarden_config_valid{job="driftwarden"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The configuration file is broken.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            the last good configuration is still in use, and a restarted pod will not start.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenconfiginvalid

      # increase() is safe here: these series exist at 0 from the start.
      - alert: DriftwardenWritesFailing
        expr: |
          sum by (cluster, job, namespace, component) (
            increase(driftwarden_errors_total{job="driftwarden", component=~"record|event|log"}[10m])
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Records, Events or log lines cannot be written.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            {{ $labels.component }} writes keep failing.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenwritesfailing

      - alert: DriftwardenSeriesDropped
        expr: |
          max by (cluster, job, namespace) (driftwarden_series_dropped{job="driftwarden"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Too many objects are drifted to alert on each.
          description: >-
            {{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}:
            {{ $value }} objects have no series of their own, so their alerts cannot fire.
          dashboard_url: /d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
          runbook_url: docs/runbook.md#driftwardenseriesdropped
