// Asks a Prometheus what Grafana would ask it for a panel, and turns the answer into data frames.

import type { DataFrame, TimeRange } from '@grafana/data';
import { grafana } from './grafana.js';

const { createDataFrame, FieldType, rangeUtil } = grafana;

export interface Context {
  /** `http://127.0.0.1:PORT` */
  prometheus: string;
  range: TimeRange;
  variables: Record<string, string>;
}

export interface Series {
  labels: Record<string, string>;
  /** Times in milliseconds, each with its value. */
  points: Array<[number, number]>;
}

/** The data source's setting, and the least step of any query. */
const SCRAPE_SECONDS = 30;

interface Answer {
  error?: string;
  data?: { result: Array<{ metric: Record<string, string>; value?: [number, string]; values?: Array<[number, string]> }> };
}

async function ask(context: Context, route: string, expr: string, step: number, times: Record<string, number>): Promise<Series[]> {
  const seconds = context.range.to.diff(context.range.from, 'seconds');
  const variables: Record<string, string> = {
    ...context.variables,
    __range: `${seconds}s`,
    __range_s: `${seconds}`,
    __interval: `${step}s`,
    __rate_interval: `${Math.max(step + SCRAPE_SECONDS, 4 * SCRAPE_SECONDS)}s`,
  };
  const query = expr.replace(/\$(\w+)/g, (whole, name: string) => variables[name] ?? whole);
  const body = new URLSearchParams([['query', query], ...Object.entries(times).map(([key, time]) => [key, `${time}`])]);
  const answer = (await (await fetch(`${context.prometheus}/api/v1/${route}`, { method: 'POST', body })).json()) as Answer;
  if (!answer.data) {
    throw new Error(`${query}: ${answer.error}`);
  }
  const point = ([time, value]: [number, string]): [number, number] => [time * 1000, Number(value.replace('Inf', 'Infinity'))];
  const series = answer.data.result.map(({ metric, value, values }) => ({
    labels: metric,
    points: (values ?? (value ? [value] : [])).map(point),
  }));
  // Prometheus promises no order, and rows of equal value keep the one that they came in.
  return series.sort((a, b) => JSON.stringify(a.labels).localeCompare(JSON.stringify(b.labels)));
}

export function instant(context: Context, expr: string): Promise<Series[]> {
  return ask(context, 'query', expr, SCRAPE_SECONDS, { time: context.range.to.unix() });
}

/** Both ends are rounded down to a whole step, as Grafana does so that a graph does not jitter. */
export function overRange(context: Context, expr: string, maxDataPoints = 1000, interval = `${SCRAPE_SECONDS}s`): Promise<Series[]> {
  const step = rangeUtil.calculateInterval(context.range, maxDataPoints, interval).intervalMs / 1000;
  const aligned = (seconds: number) => Math.floor(seconds / step) * step;
  const [start, end] = [aligned(context.range.from.unix()), aligned(context.range.to.unix())];
  return ask(context, 'query_range', expr, step, { start, end, step });
}

/** The format "table": a column for each label that any series has, and one for the value. */
export function asTable(series: Series[]): DataFrame {
  const labels = [...new Set(series.flatMap((one) => Object.keys(one.labels)))].sort();
  const fields = labels.map((name) => ({ name, type: FieldType.string, values: series.map((one) => one.labels[name] ?? '') }));
  const value = { name: 'Value', type: FieldType.number, values: series.map((one) => one.points[0]?.[1]) };
  return createDataFrame({ fields: [...fields, value] });
}

export function fillIn(format: string, labels: Record<string, string>): string {
  return format.replace(/\{\{(\w+)\}\}/g, (_, name: string) => labels[name] ?? '');
}
