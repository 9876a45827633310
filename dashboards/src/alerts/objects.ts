// The alerts about one object.
//
// They must outlast a failover, during which nobody exports their series. So they drop the replica's labels, take ages
// from stored timestamps instead of `for`, and keep firing for two minutes.
//
// One Prometheus may serve clusters that are upgraded one by one, so each also reads the series of release 0.1.0.

import { CHANGE, OBJECT } from '../promql.js';
import { CLUSTER_PARAMETER, group, IN_CLUSTER, metric, type Rule } from './rule.js';

const SINCE_INSTALL = 'preexisting!="true"';

const SUBJECT = `{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}${IN_CLUSTER}`;
const FIELD = '{{ or $labels.path $labels.field }}';
const VALUES = '{{ with $labels.expected }} from {{ . }} to {{ $labels.actual }}{{ end }}';
const BY = 'by {{ with $labels.user }}{{ . }} with {{ end }}{{ $labels.actor }}';
const DELETED = 'it was deleted{{ with $labels.user }} by {{ . }}{{ end }}';
const EDITED = `${FIELD} was changed${VALUES} ${BY}`;
const CHANGED = `{{ if eq $labels.field "missing" }}${DELETED}{{ else }}${EDITED}{{ end }}`;
const SET = `${FIELD} was set{{ with $labels.actual }} to {{ . }}{{ end }} ${BY}`;
const TARGET = '{{ toLower $labels.kind }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}';

const EXPLAIN = `driftwarden explain ${TARGET}`;
const REVERT = `driftwarden revert ${TARGET}`;

function byCause(undeclared: string, drift: string): string {
  return `{{ if eq $labels.cause "undeclared" }}${undeclared}{{ else }}${drift}{{ end }}`;
}

function link(from: string): string {
  const object = 'var-namespace={{ $labels.namespace }}&var-kind={{ $labels.kind }}&var-name={{ $labels.name }}';
  return `/d/driftwarden-object?${object}${CLUSTER_PARAMETER}&from=${from}&to=now`;
}

type Spec = Omit<Rule, 'severity' | 'dashboard' | 'keepFiringFor'> & Partial<Pick<Rule, 'severity' | 'dashboard'>>;

/** Without a `dashboard`, the value of `expr` is when the change was made. The link starts 15 minutes before that. */
function rule(spec: Spec): Rule {
  const timed = { expr: `${group(spec.expr)} - 900`, dashboard: link('{{ printf "%.0f" $value }}000') };
  const { expr, dashboard } = spec.dashboard ? { expr: spec.expr, dashboard: spec.dashboard } : timed;
  return { severity: 'warning', keepFiringFor: '2m', ...spec, expr, dashboard, description: `${SUBJECT}: ${spec.description}` };
}

/** The start of the whole drift for each of `fields`, on a daemon that does not date them one by one. */
function asReleased(fields: string, more: string, ...matchers: string[]): string {
  return group(
    `max by (${OBJECT}, field, actor${more}) (${fields})`,
    `* on (${OBJECT}) group_left () max by (${OBJECT}) (${metric('drift_start_timestamp_seconds', ...matchers)})`,
    `unless on (${OBJECT}) ${metric('field_start_timestamp_seconds')}`,
  );
}

/** When each drifted field changed. */
function drifted(...matchers: string[]): string {
  const fields = `max by (${CHANGE}) (${metric('field_start_timestamp_seconds', ...matchers)})`;
  return group(fields, `or ${asReleased(metric('drifted'), '', ...matchers)}`);
}

function olderThan(seconds: number, starts: string): string {
  return `${starts} < time() - ${seconds}`;
}

function and(expr: string, ...conditions: Array<[labels: string, selector: string]>): string {
  return [expr, ...conditions.map(([labels, selector]) => `and on (${labels}) ${selector}`)].join('\n');
}

const IN_MODE_REVERT: [string, string] = ['cluster, namespace', metric('namespace_mode', 'mode="revert"')];

/** Not increase() of the counter: that misses a series born at 1, and so the first revert after every restart. */
const REVERTS = group(
  `max by (${CHANGE}) (${metric('revert_timestamp_seconds')})`,
  `or ${group(
    `max by (${OBJECT}, field, actor) (${metric('last_revert_info')})`,
    `* on (${OBJECT}) group_left () max by (${OBJECT}) (${metric('last_revert_timestamp_seconds')})`,
    `unless on (${OBJECT}) ${metric('revert_timestamp_seconds')}`,
  )}`,
);

function exposures(preexisting: boolean): string {
  return metric('exposure_start_timestamp_seconds', 'cause!="deploy"', `preexisting="${preexisting}"`);
}

const IS_FIRING = 'ALERTS{alertname="DriftwardenServiceExposed", alertstate="firing"}';
/** A leader that has judged its objects exports every exposure that it knows of, even while a watch is stale. */
const HAS_JUDGED = `${metric('leader')} == 1 and on (cluster, instance) (${metric('ready')} == 1 or ${metric('objects')})`;

/** The minute lets an owner or a revert close it first. It counts up to the scrape, since that may be half as old. */
const PAGE = [
  `max by (${CHANGE}, cause) (${exposures(false)} < timestamp(${exposures(false)}) - 60)`,
  `or ${olderThan(60, asReleased(metric('exposed'), '', SINCE_INSTALL))}`,
  // While no leader can tell that it has ended, it goes on for up to an hour. The outage pages long before that.
  `or ${group(
    `max by (${CHANGE}, cause) (last_over_time(${exposures(false)}[1h]))`,
    // The rule's own labels may give an alert a cluster that its series lacks.
    `and on (${CHANGE}, cause) (${IS_FIRING} or label_replace(${IS_FIRING}, "cluster", "", "", ""))`,
    `unless on (cluster) (${HAS_JUDGED})`,
  )}`,
].join('\n');

const EXPOSED = byCause(`nothing declares it, and ${SET}`, EDITED);
// Never a deletion: an undeclared Service may have had clients inside the cluster for years.
const MAKE_INTERNAL = `kubectl patch ${TARGET} -p '{"spec":{"type":"ClusterIP"}}'`;
const CLOSE = byCause(`{{ if eq $labels.field "spec.type" }}${MAKE_INTERNAL}{{ else }}kubectl edit ${TARGET}{{ end }}`, REVERT);

/** The reasons left out are deliberate, or have an alert of their own. */
const HOLDS = metric('revert_held', 'reason!~"failed|suspended|paused|window|report-only|going-away|watch-stale"');
const PAUSE_END = `max by (${OBJECT}) (${metric('pause_until_timestamp_seconds')})`;

export const objectAlerts: Rule[] = [
  rule({
    name: 'ChangeReverted',
    expr: `${REVERTS} > time() - 900`,
    summary: 'A change was reverted.',
    description: `${CHANGED}, and driftwarden reverted that.`,
    command: EXPLAIN,
  }),
  rule({
    name: 'ServiceExposed',
    expr: PAGE,
    severity: 'critical',
    summary: 'A Service has been opened to the outside.',
    description: `${EXPOSED}, which lets it be reached from outside.`,
    command: CLOSE,
  }),
  rule({
    name: 'PreexistingExposure',
    expr: `max by (${CHANGE}, cause) (${exposures(true)})`,
    summary: 'A Service was open to the outside before driftwarden was installed.',
    description: `${EXPOSED}, before the install. That lets it be reached from outside.`,
    command: EXPLAIN,
    dashboard: link('now-3h'),
  }),
  rule({
    name: 'ObjectMissing',
    expr: and(olderThan(60, drifted(SINCE_INSTALL)), [
      `${OBJECT}, field`,
      metric('drifted', 'field="missing"', 'state!="unapplied"'),
    ]),
    summary: 'A declared object was deleted.',
    description: `${DELETED}, and its source says that it must exist.`,
    command: REVERT,
  }),
  rule({
    name: 'DriftPersists',
    expr: olderThan(3600, drifted(SINCE_INSTALL)),
    summary: 'An object has been drifted for over an hour.',
    description: `${CHANGED}, and that still differs from what was declared.`,
    command: EXPLAIN,
  }),
  rule({
    name: 'ReconcileGap',
    expr: olderThan(
      600,
      group(
        `max by (${CHANGE}, owner_kind) (${metric('gap_start_timestamp_seconds', SINCE_INSTALL)})`,
        `or ${asReleased(metric('drifted', 'state="gap"'), ', owner_kind', SINCE_INSTALL)}`,
      ),
    ),
    summary: 'A controller is not healing its own object.',
    description: `${CHANGED}, and its {{ $labels.owner_kind }} has not undone that.`,
    command: EXPLAIN,
  }),
  rule({
    name: 'RevertFailed',
    expr: and(drifted(), [OBJECT, metric('revert_held', 'reason="failed"')]),
    summary: 'A revert was refused.',
    description: `${CHANGED}, and the API server refuses to revert that.`,
    command: 'kubectl events -n {{ or $labels.namespace "default" }} --for {{ toLower $labels.kind }}/{{ $labels.name }}',
  }),
  rule({
    name: 'RevertSuspended',
    expr: and(drifted(), [OBJECT, metric('revert_held', 'reason="suspended"')]),
    summary: 'Reverts stopped because something keeps changing the object back.',
    description: `${CHANGED} after each revert, so reverts are suspended.`,
    command: EXPLAIN,
  }),
  rule({
    name: 'RevertBlocked',
    expr: and(
      olderThan(300, drifted(SINCE_INSTALL)),
      [`${OBJECT}, field`, metric('drifted', 'state="blocked"')],
      IN_MODE_REVERT,
    ),
    summary: 'Drift cannot be reverted because the field is immutable.',
    description: `${CHANGED}, and that cannot be restored in place.`,
    command: EXPLAIN,
  }),
  rule({
    name: 'RevertHeld',
    // topk keeps the join one-to-one while an old and a new leader overlap.
    expr: and(
      `${group(olderThan(900, drifted(SINCE_INSTALL)))}\n* on (${OBJECT}) group_left (reason) topk by (${OBJECT}) (1, ${HOLDS})`,
      IN_MODE_REVERT,
    ),
    summary: 'A guard is holding a revert back.',
    description: `${CHANGED}, and that is not being reverted ({{ $labels.reason }}).`,
    command: EXPLAIN,
  }),
  rule({
    name: 'LongPause',
    // The second half catches a short pause that keeps being renewed.
    expr: [
      `${PAUSE_END} - time() > 86400`,
      `or ${PAUSE_END} - time() > 0 and on (${OBJECT}) ${metric('pause_until_timestamp_seconds')} offset 1d`,
    ].join('\n'),
    summary: 'Reverts are paused for more than a day.',
    description: 'reverts are paused for more than a day.',
    command: `driftwarden resume ${TARGET}`,
    dashboard: `/d/driftwarden-overview?var-namespace={{ $labels.namespace }}${CLUSTER_PARAMETER}`,
  }),
];
