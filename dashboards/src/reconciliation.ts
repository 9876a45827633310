import { dashboard } from './dashboard.js';
import { counts, stat, zeroIsGood } from './panels.js';
import { age, BAR, countObjects, inCluster, inScope, labelled, OBJECT, orZero, RANGE, risen } from './promql.js';
import { notReporting } from './shared.js';
import { matrix, NAMES, table, VALUES } from './table.js';

const OWNED = 'owner_kind!="none"';
const HEALED = 'resolution="healed"';
const GAPS = inScope('gap_start_timestamp_seconds');

const PLACE = 'owner_kind, kind, field, variant';

function ended(...matchers: string[]): string {
  return risen(inScope('run_healing_total', ...matchers), RANGE);
}

/** One series for each open gap. It names its object, so it never collides with a counter's. */
const OPEN_GAPS = labelled(`group by (${OBJECT}, owner_kind, field, variant) (${GAPS})`, 'result', 'never');
const IN_TIME = ended('result="healed"');
const NOT_IN_TIME = `(${ended('result=~"late|on-reconcile|never"')} or ${OPEN_GAPS})`;

/** A revert that came first says nothing of the owner, so it counts neither way. */
function healRate(by: string): string {
  const all = `(sum by (${by}) (${ended('result!="reverted-first"')} or ${OPEN_GAPS}) > 0)`;
  return `(sum by (${by}) (${IN_TIME}) or 0 * ${all}) / ${all}`;
}

function healTime(quantile: number, by: string): string {
  const buckets = risen(inCluster('run_drift_duration_seconds_bucket', OWNED, HEALED), RANGE);
  // The comparison drops the NaN of an owner that healed nothing in the range.
  return `histogram_quantile(${quantile}, sum by (${by}) (${buckets})) >= 0`;
}

const RATE = 'Fields that the owner healed in time, out of those that it had the chance to. Open gaps count against it.';
const TIME = 'Estimated from histogram buckets, over all healings, also late ones. The namespace variable does not apply.';
const NONE_HEALED = 'Nothing healed in this range';
const NONE_OWNED = 'No drift under an owner in this range';

const totals = [
  notReporting,
  stat({
    title: 'Open gaps',
    description: 'Objects whose controller has not healed a drift within the deadline, whether or not a revert is held.',
    expr: countObjects(GAPS),
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Healed',
    description: 'Fields that the owner healed by itself and in time, in the selected time range.',
    expr: orZero(`sum(${IN_TIME})`),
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
  expr: age(GAPS, 'owner_kind, preexisting'),
  labels: [...NAMES, 'owner_kind', ...VALUES, 'preexisting'],
  value: 'For',
  ascending: true,
  unit: 's',
  empty: 'No gaps',
});

const HEALING_VARIANTS = `(sum by (${PLACE}) (${IN_TIME}) > 0)`;

const discrepancies = table({
  title: 'Healed for one variant, but not for this one',
  description: 'Fields that this kind of owner has healed in time for another variant, and never in time for this one.',
  expr: `(sum by (${PLACE}) ${NOT_IN_TIME} > 0 unless ${HEALING_VARIANTS}) and on (owner_kind, kind, field) ${HEALING_VARIANTS}`,
  labels: ['owner_kind', 'variant', 'kind', 'field'],
  value: 'Drifts',
  unit: 'short',
  empty: 'No discrepancy in this range',
});

const results = matrix({
  title: 'What each owner heals',
  description: 'The figures of `driftwarden report` for the selected time range. Never includes the gaps that are open now.',
  expr: `label_join(sum by (${PLACE}, result) (${ended()} or ${OPEN_GAPS}) > 0, "row", " ", "owner_kind", "kind", "field", "variant")`,
  row: ['row', 'Owner, kind, field and variant'],
  column: [
    'result',
    { healed: 'Healed', late: 'Late', 'on-reconcile': 'On reconcile', never: 'Never', 'reverted-first': 'Reverted first' },
  ],
  unit: 'short',
  empty: NONE_OWNED,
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
  counts({
    title: 'Gaps by owner',
    description: 'Objects in a reconcile gap, by the kind of their controller.',
    expr: `count by (owner_kind) (count by (${OBJECT}, owner_kind) (${GAPS}))`,
    by: 'owner_kind',
  }),
  counts({
    title: 'How drift ended',
    description:
      'healed: by its author. reverted: by driftwarden. undone: by someone else. adopted: the intent moved to match.',
    expr: `sum by (resolution) (${risen(inScope('run_drift_resolved_total'), BAR)})`,
    by: 'resolution',
    bars: true,
  }),
  table({
    title: 'Drift by owner and field',
    description: 'Drifts detected in the selected time range on objects that have a controller.',
    expr: `sum by (owner_kind, field) (${risen(inScope('run_drift_detected_total', OWNED), RANGE)}) > 0`,
    labels: ['owner_kind', 'field'],
    value: 'Drifts',
    unit: 'short',
    empty: NONE_OWNED,
  }),
];

export const reconciliation = dashboard({
  name: 'reconciliation',
  description: 'Whether operators heal their own children, how fast, and where they do not.',
  from: 'now-6h',
  rows: [
    { height: 4, panels: totals },
    { height: 5, panels: [discrepancies] },
    { height: 8, panels: [results] },
    { height: 8, panels: [gaps] },
    { height: 8, panels: byOwner },
    { height: 8, panels: history },
  ],
});
