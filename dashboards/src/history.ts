// The one dashboard that reads PostgreSQL, from the view driftwarden_changes.

import type { Dashboard, Panel, VariableModel } from '@grafana/schema';

const DATASOURCE = { type: 'grafana-postgresql-datasource', uid: '${database}' };
const MAX_ROWS = 1000;

/** The format sqlstring quotes a variable, so that no text in a link becomes SQL. */
function quoted(variable: string): string {
  return `\${${variable}:sqlstring}`;
}

const SEARCHED = "concat_ws(' ', path, old_value, new_value, actor, username, event, resolution)";
const SELECTED = [
  'FROM driftwarden_changes WHERE $__timeFilter(time)',
  ...Object.entries({ cluster: 'in_cluster', namespace: 'in_namespace', name: 'name' }).map(
    ([column, variable]) => `(${quoted(variable)} = '' OR ${column} = ${quoted(variable)})`,
  ),
  `(${quoted('search')} = '' OR strpos(lower(${SEARCHED}), lower(${quoted('search')})) > 0)`,
  `(${quoted('show')} <> 'exposures' OR exposes)`,
].join('\n  AND ');

function query(format: 'table' | 'time_series', rawSql: string): Pick<Panel, 'datasource' | 'targets'> {
  return { datasource: DATASOURCE, targets: [{ refId: 'A', editorMode: 'code', rawQuery: true, format, rawSql }] };
}

const timeline: Panel = {
  id: 1,
  type: 'timeseries',
  title: 'Entries',
  description: 'How many entries match, at the time at which each ended.',
  gridPos: { x: 0, y: 0, w: 24, h: 6 },
  fieldConfig: {
    defaults: { noValue: 'Nothing matches', decimals: 0, custom: { drawStyle: 'bars', fillOpacity: 80, stacking: { mode: 'normal' } } },
    overrides: [],
  },
  ...query(
    'time_series',
    `SELECT $__timeGroupAlias(time, $__interval), event AS metric, count(DISTINCT (cluster, id)) AS entries\n${SELECTED}\nGROUP BY 1, 2 ORDER BY 1`,
  ),
};

const COLUMNS = [
  'time AS "Time"',
  'cluster AS "Cluster"',
  'namespace AS "Namespace"',
  `kind || ' ' || name AS "Object"`,
  'coalesce(resolution, event) AS "Outcome"',
  'path AS "Field"',
  'old_value AS "Old"',
  'new_value AS "New"',
  'username AS "User"',
  'actor AS "Actor"',
  'exposes AS "Exposed"',
  'count AS "Times"',
];

const changes: Panel = {
  id: 2,
  type: 'table',
  title: 'Changes',
  description: `The latest ${MAX_ROWS} changed fields that match. A user is known only where the webhook is on.`,
  gridPos: { x: 0, y: 6, w: 24, h: 20 },
  fieldConfig: { defaults: { noValue: '-', custom: { filterable: true, inspect: true, minWidth: 80 } }, overrides: [] },
  ...query('table', `SELECT ${COLUMNS.join(', ')}\n${SELECTED}\nORDER BY time DESC LIMIT ${MAX_ROWS}`),
};

function textbox(name: string, label: string): VariableModel {
  return { type: 'textbox', name, label, query: '' };
}

export const history: Dashboard = {
  uid: 'driftwarden-history',
  title: 'driftwarden / history',
  description: 'What has happened to audited objects in every cluster, with old and new values and users.',
  tags: ['driftwarden'],
  schemaVersion: 39,
  editable: true,
  time: { from: 'now-30d', to: 'now' },
  templating: {
    list: [
      { type: 'datasource', name: 'database', label: 'Database', query: DATASOURCE.type },
      // The other dashboards pass their own variables on, and their value for all clusters is no name.
      textbox('in_cluster', 'Cluster'),
      textbox('in_namespace', 'Namespace'),
      textbox('name', 'Name'),
      textbox('search', 'User, field or value'),
      { type: 'custom', name: 'show', label: 'Show', query: 'everything,exposures', current: { text: 'everything', value: 'everything' } },
    ],
  },
  panels: [timeline, changes],
};
