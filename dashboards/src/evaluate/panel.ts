// What a panel shows, as text. Cells go through Grafana's own transformations, overrides and formatting.

import type {
  DataFrame,
  DataTransformerConfig,
  FieldConfigPropertyItem,
  FieldConfigSource,
  ScopedVars,
  TransformerRegistryItem,
} from '@grafana/data';
import type { Panel } from '@grafana/schema';
import type { PrometheusQuery } from '../panels.js';
import { grafana } from './grafana.js';
import { asTable, type Context, fillIn, instant, overRange } from './prometheus.js';

const { createDataFrame, FieldType, getFieldDisplayName } = grafana;

// Grafana's application fills these two registries, with editors that nothing here needs.
const { sortByTransformer, filterFieldsByNameTransformer, organizeFieldsTransformer, groupingToMatrixTransformer } = grafana.standardTransformers;
grafana.standardTransformersRegistry.setInit(() =>
  [sortByTransformer, filterFieldsByNameTransformer, organizeFieldsTransformer, groupingToMatrixTransformer].map((transformer) => {
    const { id, name } = transformer;
    return { id, name, transformation: () => Promise.resolve(transformer) } as TransformerRegistryItem;
  }),
);
const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() =>
  ['unit', 'decimals', 'noValue', 'mappings', 'thresholds', 'color', 'links'].map((id) => {
    const property = { id, path: id, name: id, process: grafana.identityOverrideProcessor, shouldApply: () => true };
    return property as unknown as FieldConfigPropertyItem;
  }),
);

function cell(frame: DataFrame, column: number, row: number): string {
  const field = frame.fields[column];
  return field?.display ? grafana.formattedValueToString(field.display(field.values[row])) : '';
}

/** Fills in a link's cells. The variables that carry the dashboard's own state along are left as they are. */
function replaceVariables(text: string, scoped?: ScopedVars): string {
  const { frame, rowIndex } = scoped?.__dataContext?.value ?? {};
  if (!frame || rowIndex === undefined) {
    return text;
  }
  const column = (heading: string) => frame.fields.findIndex((field) => getFieldDisplayName(field, frame) === heading);
  return text.replace(/\$\{__data\.fields\.(\w+)\}/g, (_, heading: string) => cell(frame, column(heading), rowIndex));
}

function configured(panel: Panel, data: DataFrame[]): DataFrame | undefined {
  const fieldConfig = panel.fieldConfig as FieldConfigSource;
  return grafana.applyFieldOverrides({ data, fieldConfig, fieldConfigRegistry, replaceVariables, theme: grafana.createTheme() })[0];
}

function transformed(panel: Panel, frame: DataFrame): Promise<DataFrame[]> {
  const frames = grafana.transformDataFrame(panel.transformations as DataTransformerConfig[], [frame]);
  return new Promise((next, error) => frames.subscribe({ next, error }));
}

export interface Shown {
  /** A number's text, a table's heading and rows, or for each line of a graph its legend and a figure. */
  lines: string[];
  /** Where the last row of a table links to. */
  link?: string;
}

async function table(panel: Panel, query: PrometheusQuery, context: Context): Promise<Shown> {
  const series = await instant(context, query.expr);
  const frame = series.length > 0 ? configured(panel, await transformed(panel, asTable(series))) : undefined;
  if (!frame) {
    return { lines: [] };
  }
  const heading = frame.fields.map((field) => getFieldDisplayName(field, frame));
  const rows = Array.from({ length: frame.length }, (_, row) => frame.fields.map((_field, column) => cell(frame, column, row)));
  const link = frame.fields.flatMap((field) => field.getLinks?.({ valueRowIndex: frame.length - 1 }) ?? [])[0]?.href;
  return { lines: [heading, ...rows].map((cells) => cells.join(' | ')), link };
}

async function stat(panel: Panel, query: PrometheusQuery, context: Context): Promise<Shown> {
  const values = (await instant(context, query.expr)).map((series) => series.points[0]?.[1]);
  const frame = configured(panel, [createDataFrame({ fields: [{ name: 'Value', type: FieldType.number, values }] })]);
  return { lines: frame ? values.map((_, row) => cell(frame, 0, row)) : [] };
}

/** The figure is the sum of the bars, or the highest point of the line. */
async function graph(panel: Panel, query: PrometheusQuery, context: Context): Promise<Shown> {
  const series = await overRange(context, query.expr, panel.maxDataPoints, panel.interval);
  const hasBars = panel.fieldConfig?.defaults.custom?.drawStyle === 'bars';
  const figure = (values: number[]) => (hasBars ? values.reduce((sum, value) => sum + value) : Math.max(...values));
  const line = ({ labels, points }: (typeof series)[number]) =>
    `${fillIn(query.legendFormat ?? '', labels)} | ${figure(points.map(([, value]) => value))}`;
  return { lines: series.map(line).sort() };
}

const KINDS: Record<string, typeof table> = { table, stat, timeseries: graph };

export async function evaluatePanel(panel: Panel, context: Context): Promise<Shown> {
  const [evaluate, query] = [KINDS[panel.type], panel.targets?.[0] as PrometheusQuery | undefined];
  if (!evaluate || !query) {
    throw new Error(`cannot evaluate the panel ${panel.title}`);
  }
  const shown = await evaluate(panel, query, context);
  return shown.lines.length > 0 ? shown : { lines: [panel.fieldConfig?.defaults.noValue ?? 'No data'] };
}
