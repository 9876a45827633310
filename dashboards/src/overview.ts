import { dashboard } from './dashboard.js';
import { counts, stat, zeroIsGood } from './panels.js';
import { BAR, countObjects, inScope, OBJECT, orZero, RANGE, risen } from './promql.js';
import { driftedFields, exposures, firingAlerts, holds, notReporting, pauses, reverts, undeclared } from './shared.js';
import { table } from './table.js';

const totals = [
  notReporting,
  stat({
    title: 'Drifted now',
    description: 'Objects that differ from what was declared for them.',
    expr: countObjects(inScope('drifted')),
    unit: 'short',
    steps: zeroIsGood('orange'),
  }),
  stat({
    title: 'Exposed',
    description: 'Services that are reached from further away than anything declares. A table below names them.',
    expr: countObjects(inScope('exposure_start_timestamp_seconds')),
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Undeclared',
    description: 'Objects that were made by hand, and that no source of intent speaks for.',
    expr: countObjects(inScope('undeclared')),
    unit: 'short',
    steps: zeroIsGood('orange'),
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
    expr: orZero(`sum(${risen(inScope('run_reverts_total', 'result=~"reverted|partial"'), RANGE)})`),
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

function bars(spec: { title: string; description: string; counter: string; by: string }) {
  return counts({ ...spec, expr: `sum by (${spec.by}) (${risen(inScope(spec.counter), BAR)})`, bars: true });
}

const history = [
  counts({
    title: 'Drifted objects by state',
    description: 'gap: its owner has not healed it. unapplied: the intent moved. blocked: immutable. held: by a guard.',
    expr: `count by (state) (count by (${OBJECT}, state) (${inScope('drifted')}))`,
    by: 'state',
  }),
  bars({
    title: 'New drift by field',
    description: 'Every drift that was detected, also one that was healed between two scrapes.',
    counter: 'run_drift_detected_total',
    by: 'field',
  }),
  bars({
    title: 'Reverts by result',
    description: 'partial: other drift remains. dry-run: it would have been reverted.',
    counter: 'run_reverts_total',
    by: 'result',
  }),
];

const besidesDrift = [
  bars({
    title: 'New exposures by cause',
    description: 'Every change that let a Service be reached from further away. The log names each.',
    counter: 'run_exposures_total',
    by: 'cause',
  }),
  bars({
    title: 'Deletions by kind',
    description: 'Objects that went while no source said that they must exist. The log names each.',
    counter: 'run_deletions_total',
    by: 'kind',
  }),
];

const settings = [
  table({
    title: 'Mode by namespace',
    description: 'The mode in force. `driftwarden mode NAMESPACE MODE` changes it.',
    expr: `max by (cluster, namespace, mode) (${inScope('namespace_mode')} == 1)`,
    labels: ['cluster', 'namespace', 'mode'],
    unit: 'short',
    empty: 'No namespaces',
  }),
  table({
    title: 'Objects by source of intent',
    description: 'Objects with the source "none" are unmanaged. `driftwarden check --unmanaged` lists them.',
    expr: `sum by (source, kind) (${inScope('objects')})`,
    labels: ['source', 'kind'],
    value: 'Objects',
    unit: 'short',
    empty: 'No objects',
  }),
];

export const overview = dashboard({
  name: 'overview',
  description: 'What is exposed, drifted and undeclared now, what was reverted, and the mode of each namespace.',
  from: 'now-3h',
  rows: [
    { height: 4, panels: totals },
    { height: 6, panels: [exposures(inScope)] },
    { height: 9, panels: [driftedFields(inScope)] },
    { height: 7, panels: [firingAlerts(inScope)] },
    { height: 8, panels: history },
    { height: 7, panels: [reverts(inScope)] },
    { height: 6, panels: [holds(inScope), pauses(inScope)] },
    { height: 6, panels: [undeclared(inScope)] },
    { height: 7, panels: besidesDrift },
    { height: 8, panels: settings },
  ],
});
