// Tables: their columns, their order, their links, and a row for each cluster that is not reporting.

import {
  type FieldConfig,
  MappingType,
  type Panel,
  TableCellDisplayMode,
  type TableCellOptions,
  type ValueMap,
} from '@grafana/schema';
import type { Options as TableOptions } from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import { base, COLORS, type Common, NOT_REPORTING_TEXT, override } from './panels.js';
import { labelled, NOT_REPORTING } from './promql.js';

/** Each label's heading and width in pixels. A row's add up to no more than its panel has on a screen of 1440. */
const COLUMNS = {
  cluster: ['Cluster', 90],
  namespace: ['Namespace', 130],
  kind: ['Kind', 80],
  name: ['Name', 160],
  field: ['Field', 190],
  expected: ['Expected', 105],
  actual: ['Actual', 110],
  actor: ['Changed by', 125],
  owner_kind: ['Owner', 100],
  variant: ['Variant', 160],
  state: ['State', 85],
  preexisting: ['Pre-install', 105],
  cause: ['Cause', 105],
  reason: ['Reason', 180],
  exposed: ['Exposed', 95],
  mode: ['Mode', 120],
  source: ['Source', 120],
  severity: ['Severity', 100],
  alertname: ['Alert', 260],
  job: ['Job', 170],
  instance: ['Instance', 170],
  version: ['Version', 90],
} as const;
export type Column = keyof typeof COLUMNS;

export const NAMES: Column[] = ['cluster', 'namespace', 'kind', 'name'];
export const VALUES: Column[] = ['field', 'expected', 'actual', 'actor'];

const VALUE_WIDTHS: Partial<Record<Common['unit'], number>> = { s: 90, dateTimeFromNow: 130 };

interface Spec extends Common {
  /** Shown when the query returns nothing and every cluster is reporting. */
  empty: string;
  labels: Column[];
  /** The heading of the value, which is the first column. Without one, no value is shown. */
  value?: string;
  /** An age has the newest first when it ascends. By default the largest value is first. */
  ascending?: boolean;
}

function objectLink() {
  // The cluster is the variable's, since a Prometheus that serves one cluster has no such column.
  const cells = (['namespace', 'kind', 'name'] as const).map((label) => `var-${label}=\${__data.fields.${COLUMNS[label][0]}}`);
  const url = `/d/driftwarden-object?${cells.join('&')}&\${cluster:queryparam}&\${datasource:queryparam}&\${__url_time_range}`;
  return { title: 'Show this object', url };
}

/** A row for each series: its value, then its `labels` in order. */
export function table(spec: Spec): Panel {
  const columns = spec.value ? ['Value', ...spec.labels] : spec.labels;
  const headings = [...(spec.value ? [spec.value] : []), ...spec.labels.map((label) => COLUMNS[label][0])];
  const isAscending = spec.ascending ?? !spec.value;
  // The value puts these rows first, and is not shown.
  const [infinity, shownInfinity] = isAscending ? ['-Inf', '-Infinity'] : ['+Inf', 'Infinity'];
  const noteColumn = spec.labels.find((label) => label !== 'cluster') ?? 'cluster';
  const expr = `${spec.expr} or ${labelled(`${NOT_REPORTING} * ${infinity}`, noteColumn, NOT_REPORTING_TEXT)}`;

  const colors: ValueMap = {
    type: MappingType.ValueToText,
    options: Object.fromEntries(Object.entries(COLORS).map(([name, color]) => [name, { color }])),
  };
  const colored = { mappings: [colors], 'custom.cellOptions': { type: TableCellDisplayMode.ColorText } satisfies TableCellOptions };
  const hidden: ValueMap = { type: MappingType.ValueToText, options: { [shownInfinity]: { text: '-' } } };
  const column = (label: Column) =>
    override(COLUMNS[label][0], {
      'custom.width': COLUMNS[label][1],
      // An empty cell would otherwise repeat the text of the empty table.
      noValue: '-',
      ...(['state', 'mode', 'severity'].includes(label) ? colored : {}),
      ...(label === 'name' ? { links: [objectLink()] } : {}),
    });
  // The unit is on the value alone: as a default it would also format a name that looks like a number.
  const value = { unit: spec.unit, mappings: [hidden], 'custom.width': VALUE_WIDTHS[spec.unit] ?? 100 };
  const defaults: FieldConfig = { noValue: spec.empty, custom: { filterable: true } };
  return {
    ...base('table', { ...spec, expr }, { instant: true, range: false, format: 'table' }),
    options: { frameIndex: 0, showHeader: true, sortBy: [] } satisfies TableOptions,
    transformations: [
      { id: 'sortBy', options: { sort: [{ field: 'Value', desc: !isAscending }] } },
      { id: 'filterFieldsByName', options: { include: { names: columns } } },
      {
        id: 'organize',
        options: {
          indexByName: Object.fromEntries(columns.map((name, index) => [name, index])),
          renameByName: Object.fromEntries(columns.map((name, index) => [name, headings[index]])),
        },
      },
    ],
    fieldConfig: { defaults, overrides: [...(spec.value ? [override(spec.value, value)] : []), ...spec.labels.map(column)] },
  };
}

interface MatrixSpec extends Common {
  empty: string;
  /** The label that names a row, and its heading. */
  row: [label: string, heading: string];
  /** The label that names a column, and the heading for each of its values. */
  column: [label: string, headings: Record<string, string>];
}

/** A cell for each series, at the row and the column that its labels name. */
export function matrix(spec: MatrixSpec): Panel {
  const [[rowField, rowHeading], [columnField, columnHeadings]] = [spec.row, spec.column];
  const expr = `${spec.expr} or ${labelled(labelled(`max(${NOT_REPORTING})`, rowField, NOT_REPORTING_TEXT), columnField, 'none')}`;
  const headings = { [`${rowField}\\${columnField}`]: rowHeading, ...columnHeadings };
  const columns = Object.keys(headings);
  const cells = (heading: string) => override(heading, { 'custom.width': 150, unit: spec.unit, noValue: '-' });
  return {
    ...base('table', { ...spec, expr }, { instant: true, range: false, format: 'table' }),
    options: { frameIndex: 0, showHeader: true, sortBy: [] } satisfies TableOptions,
    transformations: [
      { id: 'groupingToMatrix', options: { rowField, columnField, valueField: 'Value', emptyValue: 'null' } },
      { id: 'filterFieldsByName', options: { include: { names: columns } } },
      {
        id: 'organize',
        options: { indexByName: Object.fromEntries(columns.map((name, index) => [name, index])), renameByName: headings },
      },
      { id: 'sortBy', options: { sort: [{ field: rowHeading }] } },
    ],
    fieldConfig: {
      defaults: { noValue: spec.empty, custom: { filterable: true } },
      overrides: [override(rowHeading, { 'custom.width': 600 }), ...Object.values(columnHeadings).map(cells)],
    },
  };
}
