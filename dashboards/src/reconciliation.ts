import { dashboard } from './dashboard.js';
import { graph, stat, table, zeroIsGood } from './panels.js';
import { countObjects, driftAge, inCluster, inScope, OBJECT, orZero, risen } from './promql.js';

const OWNED = 'owner_kind!="none"';
const HEALED = 'resolution="healed"';
const GAP = 'state="gap"';

/** Healed, out of those that ended or are gaps now. Without the gaps, an owner that never heals would have no row. */
function healRate(by: string): string {
  const ended = (...matchers: string[]) => risen(inScope('drift_resolved_total', OWNED, ...matchers), '$__range');
  const gaps = `max by (${OBJECT}, owner_kind) (${inScope('drifted', GAP)})`;
  const all = `(sum by (${by}) (${ended('resolution!~"adopted|gone"')} or ${gaps}) > 0)`;
  return `(sum by (${by}) (${ended(HEALED)}) or 0 * ${all}) / ${all}`;
}

function healTime(quantile: number, by: string): string {
  const buckets = risen(inCluster('drift_duration_seconds_bucket', OWNED, HEALED), '$__range');
  // The comparison drops the NaN of an owner that healed nothing in the range.
  return `histogram_quantile(${quantile}, sum by (${by}) (${buckets})) >= 0`;
}

const RATE = 'Drifts that the owner healed, out of those that were healed, reverted, undone by hand, or are gaps now.';
const TIME = 'Estimated from histogram buckets. The namespace variable does not apply.';
const NONE_HEALED = 'Nothing healed in this range';
const NONE_OWNED = 'No drift under an owner in this range';

const totals = [
  stat({
    title: 'Open gaps',
    description: 'Objects whose controller has not healed a drift within the deadline.',
    expr: countObjects(inScope('drifted', GAP)),
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Healed',
    description: 'Drifts that the owner undid by itself in the selected time range.',
    expr: orZero(`sum(${risen(inScope('drift_resolved_total', OWNED, HEALED), '$__range')})`),
    unit: 'short',
  }),
  stat({
    title: 'Heal rate',
    description: RATE,
    expr: healRate(''),
    unit: 'percentunit',
    steps: [
      [0, 'orange'],
      [1, 'green'],
    ],
    empty: NONE_OWNED,
  }),
  stat({ title: 'Median time to heal', description: TIME, expr: healTime(0.5, 'le'), unit: 's', empty: NONE_HEALED }),
];

const gaps = table({
  title: 'Reconcile gaps',
  description: 'Drift that an owner is leaving in place. `driftwarden report` shows which fields it never heals.',
  expr: driftAge(GAP),
  labels: ['owner_kind', 'cluster', 'namespace', 'kind', 'name', 'field', 'actor', 'preexisting'],
  value: 'For',
  unit: 'dtdurations',
  empty: 'No gaps reported',
});

const byOwner = [
  table({
    title: 'Heal rate by owner',
    description: RATE,
    expr: healRate('owner_kind'),
    labels: ['owner_kind'],
    value: 'Healed',
    unit: 'percentunit',
    empty: NONE_OWNED,
  }),
  ...Object.entries({ Median: 0.5, '95th percentile': 0.95 }).map(([value, quantile]) =>
    table({
      title: `${value} time to heal by owner`,
      description: TIME,
      expr: healTime(quantile, 'owner_kind, le'),
      labels: ['owner_kind'],
      value,
      unit: 's',
      empty: NONE_HEALED,
    }),
  ),
];

const history = [
  graph({
    title: 'Gaps by owner',
    description: 'Objects in a reconcile gap, by the kind of their controller.',
    expr: `count by (owner_kind) (count by (${OBJECT}, owner_kind) (${inScope('drifted', GAP)}))`,
    legend: '{{owner_kind}}',
    unit: 'short',
    empty: 'No gaps in this range',
  }),
  graph({
    title: 'How drift ended',
    description:
      'healed: by its author. reverted: by driftwarden. undone: by someone else. adopted: the intent moved to match.',
    expr: `sum by (resolution) (${risen(inScope('drift_resolved_total'), '$__interval')}) > 0`,
    legend: '{{resolution}}',
    bars: true,
    unit: 'short',
    empty: 'No drift ended in this range',
  }),
  table({
    title: 'Drift by owner and field',
    description: 'Drifts detected in the selected time range on objects that have a controller.',
    expr: `sum by (owner_kind, field) (${risen(inScope('drift_detected_total', OWNED), '$__range')}) > 0`,
    labels: ['owner_kind', 'field'],
    value: 'Drifts',
    unit: 'short',
    empty: NONE_OWNED,
  }),
];

export const reconciliation = dashboard({
  name: 'reconciliation',
  description: 'Whether operators heal their own Services and HPAs, how fast, and where they do not.',
  from: 'now-7d',
  rows: [
    { height: 4, panels: totals },
    { height: 8, panels: [gaps] },
    { height: 8, panels: byOwner },
    { height: 8, panels: history },
  ],
});
