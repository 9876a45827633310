import { dashboard } from './dashboard.js';
import { graph, stat, table, zeroIsGood } from './panels.js';
import { countObjects, driftAge, inScope, lastReverts, OBJECT, orZero, risen } from './promql.js';

const NAMES = ['cluster', 'namespace', 'kind', 'name'];

const totals = [
  stat({
    title: 'Drifted now',
    description: 'Objects that differ from what was declared for them.',
    expr: countObjects(inScope('drifted')),
    unit: 'short',
    steps: zeroIsGood('orange'),
  }),
  stat({
    title: 'Exposed by drift',
    description: 'Services that a drift made reachable from outside the cluster.',
    expr: countObjects(inScope('exposed')),
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Reverts held',
    description: 'Objects whose revert a guard is stopping. The table below gives the reasons.',
    expr: countObjects(inScope('revert_held')),
    unit: 'short',
    steps: zeroIsGood('orange'),
  }),
  stat({
    title: 'Reverted',
    description: 'Full and partial reverts in the selected time range.',
    expr: orZero(`sum(${risen(inScope('reverts_total', 'result=~"reverted|partial"'), '$__range')})`),
    unit: 'short',
  }),
  stat({
    title: 'Could not tell',
    description: 'Objects that cannot be judged, because their intent is unreadable or a watch is stale.',
    expr: orZero(`sum(${inScope('objects_unknown')})`),
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Covered',
    description: 'The share of objects that have a source of intent. Drift in the others is never reported.',
    expr: `(${orZero(`sum(${inScope('objects', 'source!="none"')})`)}) / (sum(${inScope('objects')}) > 0)`,
    unit: 'percentunit',
    empty: 'No objects',
  }),
];

const driftedNow = table({
  title: 'What is drifted now',
  description:
    'One row for each drifted field. "Changed by" is a field manager, a name that the client chooses, not a user. ' +
    '`driftwarden explain` shows the values.',
  expr: driftAge(),
  labels: [...NAMES, 'field', 'actor', 'owner_kind', 'state', 'preexisting'],
  value: 'For',
  unit: 'dtdurations',
  empty: 'No drift reported',
});

const history = [
  graph({
    title: 'Drifted objects by state',
    description: 'gap: its owner has not healed it. unapplied: the intent moved. blocked: immutable. held: by a guard.',
    expr: `count by (state) (count by (${OBJECT}, state) (${inScope('drifted')}))`,
    legend: '{{state}}',
    unit: 'short',
    empty: 'No drift in this range',
  }),
  graph({
    title: 'New drift by field',
    description: 'Every drift that was detected, also one that was healed between two scrapes.',
    expr: `sum by (field) (${risen(inScope('drift_detected_total'), '$__interval')}) > 0`,
    legend: '{{field}}',
    bars: true,
    unit: 'short',
    empty: 'No new drift in this range',
  }),
  graph({
    title: 'Reverts by result',
    description: 'partial: other drift remains. dry-run: it would have been reverted.',
    expr: `sum by (result) (${risen(inScope('reverts_total'), '$__interval')}) > 0`,
    legend: '{{result}}',
    bars: true,
    unit: 'short',
    empty: 'No reverts in this range',
  }),
];

const reverts = [
  table({
    title: 'Reverted in the last hour',
    description: 'The latest revert of each object. The log keeps every one.',
    expr: lastReverts(),
    labels: [...NAMES, 'field', 'actor'],
    value: 'When',
    unit: 'dateTimeFromNow',
    empty: 'No reverts in the last hour',
  }),
  table({
    title: 'Held reverts',
    description: 'Why each of these is not being reverted. The runbook says what to do for each reason.',
    expr: `max by (${OBJECT}, reason) (${inScope('revert_held')})`,
    labels: [...NAMES, 'reason'],
    unit: 'short',
    empty: 'Nothing is held',
  }),
];

const settings = [
  table({
    title: 'Mode by namespace',
    description: 'The mode in force. `driftwarden mode NAMESPACE MODE` changes it.',
    expr: `max by (cluster, namespace, mode) (${inScope('namespace_mode')} == 1)`,
    labels: ['cluster', 'namespace', 'mode'],
    unit: 'short',
    empty: 'Not reporting',
  }),
  table({
    title: 'Pauses',
    description: 'Objects and namespaces in which reverts are paused. Detection goes on.',
    expr: `max by (${OBJECT}) (${inScope('pause_until_timestamp_seconds')}) * 1000`,
    labels: NAMES,
    value: 'Ends',
    unit: 'dateTimeFromNow',
    empty: 'Nothing is paused',
  }),
  table({
    title: 'Objects by source of intent',
    description: 'Objects with the source "none" are unmanaged. `driftwarden check --unmanaged` lists them.',
    expr: `sum by (kind, source) (${inScope('objects')})`,
    labels: ['kind', 'source'],
    value: 'Objects',
    unit: 'short',
    empty: 'No objects',
  }),
];

export const overview = dashboard({
  name: 'overview',
  description: 'What is drifted now, what was reverted, and the mode of each namespace.',
  from: 'now-24h',
  rows: [
    { height: 4, panels: totals },
    { height: 9, panels: [driftedNow] },
    { height: 8, panels: history },
    { height: 8, panels: reverts },
    { height: 8, panels: settings },
  ],
});
