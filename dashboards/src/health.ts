import { dashboard } from './dashboard.js';
import { graph, stat, zeroIsGood } from './panels.js';
import { inCluster, orZero, REPLICA } from './promql.js';
import { firingAlerts, notReporting } from './shared.js';
import { table } from './table.js';

/** Every Prometheus client exports process_*, so these are narrowed to the targets that are driftwarden. */
function ofDaemon(expr: string): string {
  return `${expr} and on (${REPLICA}) ${inCluster('build_info')}`;
}

const totals = [
  notReporting,
  stat({
    title: 'Ready replicas',
    description: 'Replicas that have listed and judged everything, and whose watches are fresh.',
    expr: `sum(${inCluster('ready')})`,
    unit: 'short',
    steps: [
      [0, 'red'],
      [1, 'green'],
    ],
  }),
  stat({
    title: 'Without a leader',
    description: 'Installations in which no replica holds the Lease. They neither report nor revert.',
    expr: `sum(max by (cluster, job) (${inCluster('leader')}) == bool 0)`,
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Stale watches',
    description: 'Watches that have lost contact with the API server, over all replicas.',
    expr: `sum(${inCluster('watch_up')} == bool 0)`,
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Unreadable intent',
    description: 'Manifests, releases, profiles, annotations and baselines that cannot be read.',
    expr: `sum(max by (cluster, job, source) (${inCluster('intent_errors')}))`,
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Broken configuration',
    description: 'Replicas that refuse their configuration file and keep the last good one.',
    expr: `sum(${inCluster('config_valid')} == bool 0)`,
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Objects without series',
    description: 'Drifted objects that the cap on per-object series leaves out of the dashboards and alerts.',
    expr: orZero(`sum(${inCluster('series_dropped')})`),
    unit: 'short',
    steps: zeroIsGood('orange'),
  }),
];

const replicas = [
  table({
    title: 'Replicas',
    description: 'Each replica and its version. The leader has a 1; a standby exports only what this dashboard shows.',
    expr: `${inCluster('leader')} * on (${REPLICA}) group_left (version) ${inCluster('build_info')}`,
    labels: ['cluster', 'job', 'instance', 'version'],
    value: 'Leader',
    unit: 'short',
    empty: 'No replicas',
  }),
  graph({
    title: 'Leadership',
    description: '1 while a replica holds the Lease. Frequent changes point to a slow API server or to CPU throttling.',
    expr: `max by (${REPLICA}) (${inCluster('leader')})`,
    legend: '{{cluster}} {{instance}}',
    unit: 'short',
    decimals: 0,
  }),
];

const freshness = [
  graph({
    title: 'Time since a watch last heard',
    description: 'The worst replica. Watches renew every third of watch.stale_after, and are stale past it.',
    expr: `time() - min by (cluster, resource) (${inCluster('watch_last_contact_timestamp_seconds')} > 0)`,
    legend: '{{cluster}} {{resource}}',
    unit: 's',
  }),
  graph({
    title: 'Time since the manifests were read',
    description: 'The last clean read of the files. It does not tell whether git-sync is still fetching.',
    expr: `time() - min by (cluster, job) (${inCluster('intent_loaded_timestamp_seconds')} > 0)`,
    legend: '{{cluster}} {{job}}',
    unit: 's',
    empty: 'No manifests are configured',
  }),
  graph({
    title: 'Errors a minute',
    description: 'By component. The log has the details; "forbidden" is a right that the roles lack.',
    expr: `60 * sum by (component) (rate(${inCluster('errors_total')}[$__rate_interval]))`,
    legend: '{{component}}',
    unit: 'short',
  }),
];

const queues = [
  { title: 'Reverts waiting', description: 'Due, but delayed by revert.max_per_minute.', expr: inCluster('reverts_waiting') },
  { title: 'Records waiting', description: 'Drift and Baseline objects not yet written.', expr: inCluster('records_pending') },
  {
    title: 'Events dropped a minute',
    description: 'Events lost to a full queue. The log still has each transition.',
    expr: `60 * rate(${inCluster('events_dropped_total')}[$__rate_interval])`,
  },
].map((spec) =>
  graph({ ...spec, expr: `sum by (cluster, job) (${spec.expr})`, legend: '{{cluster}} {{job}}', unit: 'short', decimals: 0 }),
);

const usage = [
  graph({
    title: 'Memory',
    description: 'Resident memory of each replica. It grows with the number of objects watched.',
    expr: ofDaemon('process_resident_memory_bytes'),
    legend: '{{cluster}} {{instance}}',
    unit: 'bytes',
  }),
  graph({
    title: 'CPU',
    description: 'The share of one core that each replica uses.',
    expr: ofDaemon('rate(process_cpu_seconds_total[$__rate_interval])'),
    legend: '{{cluster}} {{instance}}',
    unit: 'percentunit',
  }),
];

export const health = dashboard({
  name: 'health',
  description: 'Whether driftwarden itself can be believed. The namespace variable narrows only the revert annotations.',
  from: 'now-3h',
  rows: [
    { height: 4, panels: totals },
    { height: 7, panels: replicas },
    { height: 6, panels: [firingAlerts((name, ...matchers) => inCluster(name, 'name=""', ...matchers))] },
    { height: 8, panels: freshness },
    { height: 7, panels: queues },
    { height: 7, panels: usage },
  ],
});
