// The alerts about the daemon itself. One outage raises one of them.

import { CLUSTER_PARAMETER, group, IN_CLUSTER, metric, type Rule } from './rule.js';

const INSTALLATION = 'cluster, job, namespace';
const SUBJECT = `{{ $labels.job }}${IN_CLUSTER}`;

function rule(spec: Omit<Rule, 'dashboard' | 'severity'> & Partial<Pick<Rule, 'severity'>>): Rule {
  return { severity: 'warning', dashboard: `/d/driftwarden-health?from=now-3h&to=now${CLUSTER_PARAMETER}`, ...spec };
}

const NO_LEADER = `max by (${INSTALLATION}) (${metric('leader')}) == 0`;
/** The replicas that have lost every watch. */
const CUT_OFF = `max by (${INSTALLATION}, instance) (${metric('watch_up')}) == 0`;

/** A daemon with no leader election leads through any outage. One that starts in it has no watch at all. */
const LEADER_CUT_OFF = `max by (${INSTALLATION}) (${metric('leader')} == 1 unless on (${INSTALLATION}, instance) ${metric('watch_up')} == 1)`;

export const daemonAlerts: Rule[] = [
  rule({
    name: 'Absent',
    // absent() alone is silent while any cluster answers, so each cluster is remembered for a day.
    expr: [
      `max by (cluster, job) (last_over_time(${metric('build_info')}[1d])) unless on (cluster, job) ${metric('build_info')}`,
      `or absent_over_time(${metric('build_info')}[1d])`,
    ].join('\n'),
    for: '5m',
    severity: 'critical',
    summary: 'driftwarden is not running, or not scraped.',
    description: `${SUBJECT}: no replica is being scraped, so nothing new can raise an alert there.`,
  }),
  rule({
    name: 'NoLeader',
    expr: NO_LEADER,
    for: '5m',
    severity: 'critical',
    summary: 'No replica leads.',
    description: `${SUBJECT}: no replica holds the Lease, so drift is neither reported nor reverted.`,
  }),
  rule({
    name: 'LeaderCutOff',
    expr: LEADER_CUT_OFF,
    for: '5m',
    severity: 'critical',
    summary: 'The leader has lost contact with the API server.',
    description: `${SUBJECT}: the leader has no watch left, so drift is neither reported nor reverted.`,
  }),
  rule({
    name: 'WatchStale',
    expr: `${group(
      `min by (${INSTALLATION}, instance, resource) (${metric('watch_up')}) == 0 unless ignoring (resource) ${CUT_OFF}`,
      `or ${CUT_OFF}`,
    )}\nunless on (${INSTALLATION}) ${group(NO_LEADER, `or ${LEADER_CUT_OFF}`)}`,
    for: '5m',
    summary: 'A watch has lost contact with the API server.',
    description: `${SUBJECT}: {{ with $labels.resource }}the watch of {{ . }}{{ else }}every watch{{ end }} on {{ $labels.instance }} is stale.`,
  }),
  rule({
    name: 'IntentUnreadable',
    expr: `max by (${INSTALLATION}, source) (${metric('intent_errors')}) > 0`,
    for: '10m',
    summary: 'A source of intent cannot be read.',
    description: `${SUBJECT}: {{ $labels.source }} intent is unreadable, so the objects that it declares are not reverted.`,
  }),
  rule({
    name: 'ObjectsUnknown',
    expr: [
      `sum by (cluster, job, namespace) (${metric('objects_unknown')}) > 0`,
      `unless on (cluster, job) (${metric('watch_up')} == 0 or ${metric('intent_errors')} > 0)`,
    ].join('\n'),
    for: '30m',
    summary: 'Some objects are not audited.',
    description: `{{ $value }} objects in {{ or $labels.namespace "no namespace" }}${IN_CLUSTER} cannot be judged, so a change to them goes unreported.`,
  }),
  rule({
    name: 'ConfigInvalid',
    expr: `min by (${INSTALLATION}) (${metric('config_valid')}) == 0`,
    for: '5m',
    summary: 'The configuration file is broken.',
    description: `${SUBJECT}: the last good configuration is still in use, and a restarted pod will not start.`,
  }),
  rule({
    name: 'WritesFailing',
    // increase() is safe here: these series exist at 0 from the start.
    expr: [
      `sum by (${INSTALLATION}, component) (increase(${metric('errors_total', 'component=~"record|event|log|history|database"')}[10m])) > 0`,
      `unless on (${INSTALLATION}) max by (${INSTALLATION}) (${metric('watch_up')}) == 0`,
    ].join('\n'),
    for: '15m',
    summary: 'Records, Events or log lines cannot be written.',
    description: `${SUBJECT}: {{ $labels.component }} writes keep failing.`,
  }),
  rule({
    name: 'SeriesDropped',
    expr: `max by (${INSTALLATION}) (${metric('series_dropped')}) > 0`,
    for: '5m',
    summary: 'Too many objects are drifted to alert on each.',
    description: `${SUBJECT}: {{ $value }} objects have no series of their own, so their alerts cannot fire.`,
  }),
];
