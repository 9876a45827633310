# Generated from dashboards/src/alerts, which gives the reasons, by scripts/generate-deploy.sh.
# Prometheus 2.42 or later loads it as it is, given a scrape job named driftwarden with honor_labels.
groups:
  - name: driftwarden-drift
    rules:
      - alert: DriftwardenChangeReverted
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_revert_timestamp_seconds{job="driftwarden"})
              or (
                max by (cluster, kind, namespace, name, field, actor) (driftwarden_last_revert_info{job="driftwarden"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_last_revert_timestamp_seconds{job="driftwarden"})
                unless on (cluster, kind, namespace, name) driftwarden_revert_timestamp_seconds{job="driftwarden"}
              )
            ) > time() - 900
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "A change was reverted."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, and driftwarden reverted that. Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenchangereverted"

      - alert: DriftwardenServiceExposed
        expr: |
          (
            max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual, cause) (driftwarden_exposure_start_timestamp_seconds{job="driftwarden", cause!="deploy", preexisting="false"} < timestamp(driftwarden_exposure_start_timestamp_seconds{job="driftwarden", cause!="deploy", preexisting="false"}) - 60)
            or (
              max by (cluster, kind, namespace, name, field, actor) (driftwarden_exposed{job="driftwarden"})
              * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
              unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
            ) < time() - 60
            or (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual, cause) (last_over_time(driftwarden_exposure_start_timestamp_seconds{job="driftwarden", cause!="deploy", preexisting="false"}[1h]))
              and on (cluster, kind, namespace, name, field, actor, user, path, expected, actual, cause) (ALERTS{alertname="DriftwardenServiceExposed", alertstate="firing"} or label_replace(ALERTS{alertname="DriftwardenServiceExposed", alertstate="firing"}, "cluster", "", "", ""))
              unless on (cluster) (driftwarden_leader{job="driftwarden"} == 1 and on (cluster, instance) (driftwarden_ready{job="driftwarden"} == 1 or driftwarden_objects{job="driftwarden"}))
            )
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: critical
        annotations:
          summary: "A Service has been opened to the outside."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.cause \"undeclared\" }}nothing declares it, and {{ or $labels.path $labels.field }} was set{{ with $labels.actual }} to {{ . }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, which lets it be reached from outside. Run: {{ if eq $labels.cause \"undeclared\" }}{{ if eq $labels.field \"spec.type\" }}kubectl patch {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }} -p '{\"spec\":{\"type\":\"ClusterIP\"}}'{{ else }}kubectl edit {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ end }}{{ else }}driftwarden revert {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ end }}"
          command: "{{ if eq $labels.cause \"undeclared\" }}{{ if eq $labels.field \"spec.type\" }}kubectl patch {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }} -p '{\"spec\":{\"type\":\"ClusterIP\"}}'{{ else }}kubectl edit {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ end }}{{ else }}driftwarden revert {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenserviceexposed"

      - alert: DriftwardenPreexistingExposure
        expr: |
          max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual, cause) (driftwarden_exposure_start_timestamp_seconds{job="driftwarden", cause!="deploy", preexisting="true"})
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "A Service was open to the outside before driftwarden was installed."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.cause \"undeclared\" }}nothing declares it, and {{ or $labels.path $labels.field }} was set{{ with $labels.actual }} to {{ . }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, before the install. That lets it be reached from outside. Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from=now-3h&to=now"
          runbook_url: "docs/runbook.md#driftwardenpreexistingexposure"

      - alert: DriftwardenObjectMissing
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_field_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
              or (
                max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
                unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
              )
            ) < time() - 60
            and on (cluster, kind, namespace, name, field) driftwarden_drifted{job="driftwarden", field="missing", state!="unapplied"}
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "A declared object was deleted."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: it was deleted{{ with $labels.user }} by {{ . }}{{ end }}, and its source says that it must exist. Run: driftwarden revert {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden revert {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenobjectmissing"

      - alert: DriftwardenDriftPersists
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_field_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
              or (
                max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
                unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
              )
            ) < time() - 3600
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "An object has been drifted for over an hour."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, and that still differs from what was declared. Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardendriftpersists"

      - alert: DriftwardenReconcileGap
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual, owner_kind) (driftwarden_gap_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
              or (
                max by (cluster, kind, namespace, name, field, actor, owner_kind) (driftwarden_drifted{job="driftwarden", state="gap"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
                unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
              )
            ) < time() - 600
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "A controller is not healing its own object."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, and its {{ $labels.owner_kind }} has not undone that. Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenreconcilegap"

      - alert: DriftwardenRevertFailed
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_field_start_timestamp_seconds{job="driftwarden"})
              or (
                max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden"})
                unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
              )
            )
            and on (cluster, kind, namespace, name) driftwarden_revert_held{job="driftwarden", reason="failed"}
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "A revert was refused."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, and the API server refuses to revert that. Run: kubectl events -n {{ or $labels.namespace \"default\" }} --for {{ toLower $labels.kind }}/{{ $labels.name }}"
          command: "kubectl events -n {{ or $labels.namespace \"default\" }} --for {{ toLower $labels.kind }}/{{ $labels.name }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenrevertfailed"

      - alert: DriftwardenRevertSuspended
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_field_start_timestamp_seconds{job="driftwarden"})
              or (
                max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden"})
                unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
              )
            )
            and on (cluster, kind, namespace, name) driftwarden_revert_held{job="driftwarden", reason="suspended"}
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "Reverts stopped because something keeps changing the object back."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }} after each revert, so reverts are suspended. Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenrevertsuspended"

      - alert: DriftwardenRevertBlocked
        expr: |
          (
            (
              max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_field_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
              or (
                max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
                * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
                unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
              )
            ) < time() - 300
            and on (cluster, kind, namespace, name, field) driftwarden_drifted{job="driftwarden", state="blocked"}
            and on (cluster, namespace) driftwarden_namespace_mode{job="driftwarden", mode="revert"}
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "Drift cannot be reverted because the field is immutable."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, and that cannot be restored in place. Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenrevertblocked"

      - alert: DriftwardenRevertHeld
        expr: |
          (
            (
              (
                max by (cluster, kind, namespace, name, field, actor, user, path, expected, actual) (driftwarden_field_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
                or (
                  max by (cluster, kind, namespace, name, field, actor) (driftwarden_drifted{job="driftwarden"})
                  * on (cluster, kind, namespace, name) group_left () max by (cluster, kind, namespace, name) (driftwarden_drift_start_timestamp_seconds{job="driftwarden", preexisting!="true"})
                  unless on (cluster, kind, namespace, name) driftwarden_field_start_timestamp_seconds{job="driftwarden"}
                )
              ) < time() - 900
            )
            * on (cluster, kind, namespace, name) group_left (reason) topk by (cluster, kind, namespace, name) (1, driftwarden_revert_held{job="driftwarden", reason!~"failed|suspended|paused|window|report-only|going-away|watch-stale"})
            and on (cluster, namespace) driftwarden_namespace_mode{job="driftwarden", mode="revert"}
          ) - 900
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "A guard is holding a revert back."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ if eq $labels.field \"missing\" }}it was deleted{{ with $labels.user }} by {{ . }}{{ end }}{{ else }}{{ or $labels.path $labels.field }} was changed{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }} by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}{{ end }}, and that is not being reverted ({{ $labels.reason }}). Run: driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden explain {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-object?var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}&from={{ printf \"%.0f\" $value }}000&to=now"
          runbook_url: "docs/runbook.md#driftwardenrevertheld"

      - alert: DriftwardenLongPause
        expr: |
          max by (cluster, kind, namespace, name) (driftwarden_pause_until_timestamp_seconds{job="driftwarden"}) - time() > 86400
          or max by (cluster, kind, namespace, name) (driftwarden_pause_until_timestamp_seconds{job="driftwarden"}) - time() > 0 and on (cluster, kind, namespace, name) driftwarden_pause_until_timestamp_seconds{job="driftwarden"} offset 1d
        keep_firing_for: "2m"
        labels:
          severity: warning
        annotations:
          summary: "Reverts are paused for more than a day."
          description: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: reverts are paused for more than a day. Run: driftwarden resume {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          command: "driftwarden resume {{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}"
          dashboard_url: "/d/driftwarden-overview?var-namespace={{ $labels.namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenlongpause"

  - name: driftwarden-health
    rules:
      - alert: DriftwardenAbsent
        expr: |
          max by (cluster, job) (last_over_time(driftwarden_build_info{job="driftwarden"}[1d])) unless on (cluster, job) driftwarden_build_info{job="driftwarden"}
          or absent_over_time(driftwarden_build_info{job="driftwarden"}[1d])
        for: "5m"
        labels:
          severity: critical
        annotations:
          summary: "driftwarden is not running, or not scraped."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: no replica is being scraped, so nothing new can raise an alert there."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenabsent"

      - alert: DriftwardenNoLeader
        expr: |
          max by (cluster, job, namespace) (driftwarden_leader{job="driftwarden"}) == 0
        for: "5m"
        labels:
          severity: critical
        annotations:
          summary: "No replica leads."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: no replica holds the Lease, so drift is neither reported nor reverted."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardennoleader"

      - alert: DriftwardenLeaderCutOff
        expr: |
          max by (cluster, job, namespace) (driftwarden_leader{job="driftwarden"} == 1 unless on (cluster, job, namespace, instance) driftwarden_watch_up{job="driftwarden"} == 1)
        for: "5m"
        labels:
          severity: critical
        annotations:
          summary: "The leader has lost contact with the API server."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: the leader has no watch left, so drift is neither reported nor reverted."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenleadercutoff"

      - alert: DriftwardenWatchStale
        expr: |
          (
            min by (cluster, job, namespace, instance, resource) (driftwarden_watch_up{job="driftwarden"}) == 0 unless ignoring (resource) max by (cluster, job, namespace, instance) (driftwarden_watch_up{job="driftwarden"}) == 0
            or max by (cluster, job, namespace, instance) (driftwarden_watch_up{job="driftwarden"}) == 0
          )
          unless on (cluster, job, namespace) (
            max by (cluster, job, namespace) (driftwarden_leader{job="driftwarden"}) == 0
            or max by (cluster, job, namespace) (driftwarden_leader{job="driftwarden"} == 1 unless on (cluster, job, namespace, instance) driftwarden_watch_up{job="driftwarden"} == 1)
          )
        for: "5m"
        labels:
          severity: warning
        annotations:
          summary: "A watch has lost contact with the API server."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ with $labels.resource }}the watch of {{ . }}{{ else }}every watch{{ end }} on {{ $labels.instance }} is stale."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenwatchstale"

      - alert: DriftwardenIntentUnreadable
        expr: |
          max by (cluster, job, namespace, source) (driftwarden_intent_errors{job="driftwarden"}) > 0
        for: "10m"
        labels:
          severity: warning
        annotations:
          summary: "A source of intent cannot be read."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ $labels.source }} intent is unreadable, so the objects that it declares are not reverted."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenintentunreadable"

      - alert: DriftwardenObjectsUnknown
        expr: |
          sum by (cluster, job, namespace) (driftwarden_objects_unknown{job="driftwarden"}) > 0
          unless on (cluster, job) (driftwarden_watch_up{job="driftwarden"} == 0 or driftwarden_intent_errors{job="driftwarden"} > 0)
        for: "30m"
        labels:
          severity: warning
        annotations:
          summary: "Some objects are not audited."
          description: "{{ $value }} objects in {{ or $labels.namespace \"no namespace\" }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }} cannot be judged, so a change to them goes unreported."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenobjectsunknown"

      - alert: DriftwardenConfigInvalid
        expr: |
          min by (cluster, job, namespace) (driftwarden_config_valid{job="driftwarden"}) == 0
        for: "5m"
        labels:
          severity: warning
        annotations:
          summary: "The configuration file is broken."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: the last good configuration is still in use, and a restarted pod will not start."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenconfiginvalid"

      - alert: DriftwardenWritesFailing
        expr: |
          sum by (cluster, job, namespace, component) (increase(driftwarden_errors_total{job="driftwarden", component=~"record|event|log|history|database"}[10m])) > 0
          unless on (cluster, job, namespace) max by (cluster, job, namespace) (driftwarden_watch_up{job="driftwarden"}) == 0
        for: "15m"
        labels:
          severity: warning
        annotations:
          summary: "Records, Events or log lines cannot be written."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ $labels.component }} writes keep failing."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenwritesfailing"

      - alert: DriftwardenSeriesDropped
        expr: |
          max by (cluster, job, namespace) (driftwarden_series_dropped{job="driftwarden"}) > 0
        for: "5m"
        labels:
          severity: warning
        annotations:
          summary: "Too many objects are drifted to alert on each."
          description: "{{ $labels.job }}{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}: {{ $value }} objects have no series of their own, so their alerts cannot fire."
          dashboard_url: "/d/driftwarden-health?from=now-3h&to=now{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}"
          runbook_url: "docs/runbook.md#driftwardenseriesdropped"
