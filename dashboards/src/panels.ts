// Numbers and graphs. With no data each says "Not reporting", so a query gives zero while a leader is there.

import {
  BarAlignment,
  BigValueColorMode,
  BigValueGraphMode,
  BigValueJustifyMode,
  BigValueTextMode,
  type DataQuery,
  type DataSourceRef,
  FieldColorModeId,
  GraphDrawStyle,
  type GraphFieldConfig,
  LegendDisplayMode,
  MappingType,
  type Panel,
  PercentChangeColorMode,
  SortOrder,
  StackingMode,
  type ThresholdsConfig,
  ThresholdsMode,
  TooltipDisplayMode,
  type ValueMap,
  VisibilityMode,
  VizOrientation,
} from '@grafana/schema';
import type { Options as StatOptions } from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type { Options as GraphOptions } from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';
import { labelled, ZERO } from './promql.js';

export const NOT_REPORTING_TEXT = 'Not reporting';

export const DATASOURCE: DataSourceRef = { type: 'prometheus', uid: '${datasource}' };

/** @grafana/schema has no type for a Prometheus query. */
export interface PrometheusQuery extends DataQuery {
  expr: string;
  instant?: boolean;
  range?: boolean;
  format?: 'table';
  legendFormat?: string;
}

type Unit = 'short' | 's' | 'dateTimeFromNow' | 'percentunit' | 'bytes';
type Color = 'green' | 'yellow' | 'orange' | 'red' | 'blue' | 'purple' | 'text';

export interface Common {
  title: string;
  description: string;
  expr: string;
  unit: Unit;
}

/** One colour for each label value, wherever it appears. */
export const COLORS: Record<string, Color> = {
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
  critical: 'red',
  warning: 'orange',
  nothing: 'text',
};

export function base(type: string, spec: Common, query: Omit<PrometheusQuery, 'refId' | 'expr'>): Panel {
  const target = { refId: 'A', datasource: DATASOURCE, expr: spec.expr, ...query } satisfies PrometheusQuery;
  return { type, title: spec.title, description: spec.description, datasource: DATASOURCE, targets: [target] };
}

function thresholds(below: Color, steps: Array<[number, Color]>): ThresholdsConfig {
  return {
    mode: ThresholdsMode.Absolute,
    steps: [{ value: null, color: below }, ...steps.map(([value, color]) => ({ value, color }))],
  };
}

export function override(field: string, properties: Record<string, unknown>) {
  return {
    matcher: { id: 'byName', options: field },
    properties: Object.entries(properties).map(([id, value]) => ({ id, value })),
  };
}

/**
 * One number. `steps` gives the colour from each value upwards; below the first, and with no data, it is neutral.
 * `empty` is for a ratio or a time, which has no zero to show.
 */
export function stat(spec: Common & { empty?: string; steps?: Array<[number, Color]> }): Panel {
  const expr = spec.empty ? `${spec.expr} or ${ZERO} - 1` : spec.expr;
  const mappings = spec.empty ? [{ type: MappingType.ValueToText, options: { '-1': { text: spec.empty } } } satisfies ValueMap] : [];
  return {
    ...base('stat', { ...spec, expr }, { instant: true, range: false }),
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
        noValue: NOT_REPORTING_TEXT,
        mappings,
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

/** Lines over time, or stacked bars that each count what follows their time. */
export function graph(spec: Common & { legend: string; bars?: boolean; decimals?: number; empty?: string }): Panel {
  const custom = {
    drawStyle: spec.bars ? GraphDrawStyle.Bars : GraphDrawStyle.Line,
    barAlignment: BarAlignment.After,
    fillOpacity: spec.bars ? 80 : 10,
    showPoints: spec.bars ? VisibilityMode.Never : VisibilityMode.Auto,
    stacking: { mode: spec.bars ? StackingMode.Normal : StackingMode.None },
  } satisfies GraphFieldConfig;
  const named = /^\{\{(state|result|resolution)\}\}$/.test(spec.legend) ? Object.entries(COLORS) : [];
  const { unit, decimals } = spec;
  return {
    ...base('timeseries', spec, { range: true, legendFormat: spec.legend }),
    // A bar narrower than a scrape would be empty, and hundreds of bars cannot be read.
    ...(spec.bars ? { interval: '2m', maxDataPoints: 100 } : {}),
    options: {
      legend: { showLegend: true, displayMode: LegendDisplayMode.List, placement: 'bottom', calcs: [] },
      tooltip: { mode: TooltipDisplayMode.Multi, sort: SortOrder.Descending },
    } satisfies GraphOptions,
    fieldConfig: {
      defaults: {
        unit,
        decimals,
        min: 0,
        noValue: spec.empty ?? NOT_REPORTING_TEXT,
        color: { mode: FieldColorModeId.PaletteClassic },
        custom,
      },
      overrides: named.map(([name, fixedColor]) => override(name, { color: { mode: FieldColorModeId.Fixed, fixedColor } })),
    },
  };
}

/** A graph of whole numbers by one label. Where there is nothing to count it draws zero, and with no leader a gap. */
export function counts(spec: Omit<Common, 'unit'> & { by: string; bars?: boolean }): Panel {
  const expr = `${spec.expr} > 0 or on () ${labelled(ZERO, spec.by, 'nothing')}`;
  return graph({ ...spec, expr, legend: `{{${spec.by}}}`, unit: 'short', decimals: 0 });
}
