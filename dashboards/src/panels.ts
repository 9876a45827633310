// The three kinds of panel in use. Each must state its description, unit and empty state.

import {
  BigValueColorMode,
  BigValueGraphMode,
  BigValueJustifyMode,
  BigValueTextMode,
  type DataQuery,
  type DataSourceRef,
  FieldColorModeId,
  type FieldConfig,
  GraphDrawStyle,
  type GraphFieldConfig,
  LegendDisplayMode,
  MappingType,
  type Panel,
  PercentChangeColorMode,
  SortOrder,
  StackingMode,
  TableCellDisplayMode,
  type TableCellOptions,
  type ThresholdsConfig,
  ThresholdsMode,
  TooltipDisplayMode,
  type ValueMap,
  VisibilityMode,
  VizOrientation,
} from '@grafana/schema';
import type { Options as StatOptions } from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type { Options as TableOptions } from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import type { Options as GraphOptions } from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

export const DATASOURCE: DataSourceRef = { type: 'prometheus', uid: '${datasource}' };

/** @grafana/schema has no type for a Prometheus query. */
export interface PrometheusQuery extends DataQuery {
  expr: string;
  instant?: boolean;
  range?: boolean;
  format?: 'table';
  legendFormat?: string;
}

type Unit = 'short' | 's' | 'dtdurations' | 'dateTimeFromNow' | 'percentunit' | 'bytes';
type Color = 'green' | 'yellow' | 'orange' | 'red' | 'blue' | 'purple' | 'text';

interface Common {
  title: string;
  description: string;
  expr: string;
  unit: Unit;
  /** Shown when the query returns nothing. */
  empty: string;
}

/** One colour for each label value, wherever it appears. */
const COLORS: Record<string, Color> = {
  open: 'yellow',
  gap: 'red',
  unapplied: 'blue',
  blocked: 'purple',
  held: 'orange',
  off: 'text',
  audit: 'blue',
  'dry-run': 'yellow',
  revert: 'green',
  healed: 'green',
  reverted: 'blue',
  partial: 'orange',
  failed: 'red',
};

function base(type: string, spec: Common, query: Omit<PrometheusQuery, 'refId' | 'expr'>): Panel {
  const target = { refId: 'A', datasource: DATASOURCE, expr: spec.expr, ...query } satisfies PrometheusQuery;
  return { type, title: spec.title, description: spec.description, datasource: DATASOURCE, targets: [target] };
}

function thresholds(below: Color, steps: Array<[number, Color]>): ThresholdsConfig {
  return {
    mode: ThresholdsMode.Absolute,
    steps: [{ value: null, color: below }, ...steps.map(([value, color]) => ({ value, color }))],
  };
}

function override(field: string, properties: Record<string, unknown>) {
  return {
    matcher: { id: 'byName', options: field },
    properties: Object.entries(properties).map(([id, value]) => ({ id, value })),
  };
}

/** One number. `steps` gives the colour from each value upwards; below the first, and with no data, it is neutral. */
export function stat(spec: Omit<Common, 'empty'> & { empty?: string; steps?: Array<[number, Color]> }): Panel {
  const empty = spec.empty ?? 'Not reporting';
  return {
    ...base('stat', { ...spec, empty }, { instant: true, range: false }),
    options: {
      colorMode: BigValueColorMode.Value,
      graphMode: BigValueGraphMode.None,
      justifyMode: BigValueJustifyMode.Auto,
      textMode: BigValueTextMode.Value,
      orientation: VizOrientation.Auto,
      percentChangeColorMode: PercentChangeColorMode.Standard,
      showPercentChange: false,
      wideLayout: true,
      reduceOptions: { calcs: ['lastNotNull'] },
    } satisfies StatOptions,
    fieldConfig: {
      defaults: {
        unit: spec.unit,
        noValue: empty,
        color: { mode: FieldColorModeId.Thresholds },
        thresholds: thresholds('text', spec.steps ?? []),
      },
      overrides: [],
    },
  };
}

/** Steps for a count that should be zero. */
export function zeroIsGood(otherwise: Color): Array<[number, Color]> {
  return [
    [0, 'green'],
    [1, otherwise],
  ];
}

/** Lines over time, or stacked bars for counts per interval. */
export function graph(spec: Common & { legend: string; bars?: boolean }): Panel {
  const custom = {
    drawStyle: spec.bars ? GraphDrawStyle.Bars : GraphDrawStyle.Line,
    fillOpacity: spec.bars ? 80 : 10,
    showPoints: spec.bars ? VisibilityMode.Never : VisibilityMode.Auto,
    stacking: { mode: spec.bars ? StackingMode.Normal : StackingMode.None },
  } satisfies GraphFieldConfig;
  const named = /^\{\{(state|result|resolution)\}\}$/.test(spec.legend) ? Object.entries(COLORS) : [];
  return {
    ...base('timeseries', spec, { range: true, legendFormat: spec.legend }),
    // A bar narrower than a scrape would be empty, and hundreds of bars cannot be read.
    ...(spec.bars ? { interval: '2m', maxDataPoints: 100 } : {}),
    options: {
      legend: { showLegend: true, displayMode: LegendDisplayMode.List, placement: 'bottom', calcs: [] },
      tooltip: { mode: TooltipDisplayMode.Multi, sort: SortOrder.Descending },
    } satisfies GraphOptions,
    fieldConfig: {
      defaults: { unit: spec.unit, min: 0, noValue: spec.empty, color: { mode: FieldColorModeId.PaletteClassic }, custom },
      overrides: named.map(([name, fixedColor]) => override(name, { color: { mode: FieldColorModeId.Fixed, fixedColor } })),
    },
  };
}

const HEADINGS: Record<string, string> = { owner_kind: 'Owner', actor: 'Changed by', preexisting: 'Predates install' };

function heading(label: string): string {
  return HEADINGS[label] ?? label.charAt(0).toUpperCase() + label.slice(1);
}

/** A row for each series: the `labels` in order, then the value under the heading `value`, or no value without one. */
export function table(spec: Common & { labels: string[]; value?: string }): Panel {
  const columns = spec.value ? [...spec.labels, 'Value'] : spec.labels;
  const renamed = Object.fromEntries(columns.map((name) => [name, name === 'Value' ? spec.value : heading(name)]));
  const colored = { type: TableCellDisplayMode.ColorText } satisfies TableCellOptions;
  const mapping: ValueMap = {
    type: MappingType.ValueToText,
    options: Object.fromEntries(Object.entries(COLORS).map(([name, color]) => [name, { color }])),
  };
  const defaults: FieldConfig = { noValue: spec.empty, custom: { filterable: true } };
  return {
    ...base('table', spec, { instant: true, range: false, format: 'table' }),
    options: {
      frameIndex: 0,
      showHeader: true,
      sortBy: spec.value ? [{ displayName: spec.value, desc: true }] : [],
    } satisfies TableOptions,
    transformations: [
      { id: 'filterFieldsByName', options: { include: { names: columns } } },
      {
        id: 'organize',
        options: { indexByName: Object.fromEntries(columns.map((name, index) => [name, index])), renameByName: renamed },
      },
    ],
    fieldConfig: {
      defaults,
      overrides: [
        // The unit is on the value alone: as a default it would also format a name that looks like a number.
        ...(spec.value ? [override(spec.value, { unit: spec.unit })] : []),
        ...spec.labels
          .filter((label) => label === 'state' || label === 'mode')
          .map((label) => override(heading(label), { mappings: [mapping], 'custom.cellOptions': colored })),
      ],
    },
  };
}
